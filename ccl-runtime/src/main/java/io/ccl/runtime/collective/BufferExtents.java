package io.ccl.runtime.collective;

import io.ccl.internal.Buffer;
import io.ccl.spi.Collective;
import org.jspecify.annotations.Nullable;

/** The lengths of a collective's buffers: a long one has a block for every rank, not just one. */
final class BufferExtents {
  private BufferExtents() {}

  static boolean hasLongInput(Collective collective) {
    return collective == Collective.REDUCE_SCATTER
        || collective == Collective.SCATTER
        || collective == Collective.ALL_TO_ALL;
  }

  static boolean hasLongOutput(Collective collective) {
    return collective == Collective.ALL_GATHER
        || collective == Collective.GATHER
        || collective == Collective.ALL_TO_ALL;
  }

  /** Returns whether two ranges of elements have any in common. */
  static boolean overlap(
      @Nullable Buffer<?> in,
      long inIndex,
      long inCount,
      @Nullable Buffer<?> out,
      long outIndex,
      long outCount) {
    if (in == null || out == null || inCount == 0 || outCount == 0 || !in.overlap(out)) {
      return false;
    }
    long distance = in.distanceFrom(out) / in.type().byteSize() + inIndex - outIndex;
    return distance < outCount && -distance < inCount;
  }
}
