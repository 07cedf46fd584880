package io.ccl.backend.aeron;

import io.aeron.logbuffer.LogBufferDescriptor;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One stream's term buffers as HostMemory, so that data is copied into them and reduced out of them
 * in place.
 */
final class TermViews {
  private final @Nullable HostMemory[] terms = new HostMemory[LogBufferDescriptor.PARTITION_COUNT];

  /**
   * Converts an index in a buffer to an offset in the memory that {@link #of} returned for that
   * buffer.
   */
  static long offset(HostMemory term, DirectBuffer part, int index) {
    return part.addressOffset() - term.position() + index;
  }

  boolean isUnused() {
    return terms[0] == null;
  }

  /** Returns the term that contains a buffer. */
  HostMemory of(DirectBuffer part) {
    for (int i = 0; ; i++) {
      HostMemory term = terms[i];
      if (term == null) {
        term = HostMemory.of(MemorySegment.ofBuffer(part.byteBuffer().duplicate().clear()));
        terms[i] = term;
      }
      long start = offset(term, part, 0);
      if (start >= 0 && start < term.byteSize()) {
        return term;
      }
    }
  }
}
