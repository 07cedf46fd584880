package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.spi.Collective;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks the counts and offsets that divide a buffer into one block for each rank. */
final class BlockChecks {
  private final int rank;
  private final int size;

  BlockChecks(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /**
   * Checks a call between this rank's block and a buffer of all blocks.
   *
   * @param offsets null if the blocks lie end to end
   */
  void check(
      Collective collective,
      Buffer<?> in,
      Buffer<?> out,
      long[] counts,
      long @Nullable [] offsets) {
    boolean gathers = collective == Collective.ALL_GATHER || collective == Collective.GATHER;
    Buffer<?> own = gathers ? in : out;
    Buffer<?> whole = gathers ? out : in;
    String wholeName = gathers ? "out" : "in";
    String call = collective.methodName();
    long ownOffset = 0;
    if (offsets == null) {
      divide(call, counts, "counts", whole, wholeName);
      for (int i = 0; i < rank; i++) {
        ownOffset += counts[i];
      }
    } else {
      place(call, counts, "counts", offsets, "offsets", whole, wholeName);
      if (gathers) {
        refuseOverlap(call, counts, offsets);
      }
      ownOffset = offsets[rank];
    }
    if (own.count() != counts[rank]) {
      throw new IllegalArgumentException(
          "%s: %s has %d elements, but counts[%d], this rank's, is %d"
              .formatted(call, gathers ? "in" : "out", own.count(), rank, counts[rank]));
    }
    Arguments.disjointOrAt(own, whole, ownOffset);
  }

  /** Checks that the counts divide a buffer among the ranks, with nothing left over. */
  long[] divide(
      String call, long @Nullable [] given, String name, Buffer<?> whole, String wholeName) {
    long[] counts = oneForEachRank(call, given, name);
    long sum = 0;
    for (long count : counts) {
      sum += count;
      if (sum < 0) {
        throw new IllegalArgumentException("%s: %s add up to 2^63 or more".formatted(call, name));
      }
    }
    if (sum != whole.count()) {
      throw new IllegalArgumentException(
          "%s: %s add up to %d, but %s has %d elements: pass a slice to use a part of it"
              .formatted(call, name, sum, wholeName, whole.count()));
    }
    return counts;
  }

  /** Checks that every block that is not empty lies within a buffer. */
  void place(
      String call,
      long[] counts,
      String countsName,
      long[] offsets,
      String offsetsName,
      Buffer<?> whole,
      String wholeName) {
    oneForEachRank(call, counts, countsName);
    oneForEachRank(call, offsets, offsetsName);
    for (int i = 0; i < size; i++) {
      if (counts[i] > 0 && counts[i] > whole.count() - offsets[i]) {
        throw new IllegalArgumentException(
            "%s: block %d has %d elements at offset %d, but %s has only %d"
                .formatted(call, i, counts[i], offsets[i], wholeName, whole.count()));
      }
    }
  }

  /**
   * Takes blocks that have passed {@link #place}. It is quadratic only if they are out of order.
   */
  static void refuseOverlap(String call, long[] counts, long[] offsets) {
    long end = 0;
    for (int i = 0; i < counts.length; i++) {
      if (counts[i] == 0) {
        continue;
      }
      for (int k = 0; k < i && offsets[i] < end; k++) {
        if (counts[k] > 0
            && offsets[k] < offsets[i] + counts[i]
            && offsets[i] < offsets[k] + counts[k]) {
          throw new IllegalArgumentException(
              "%s: blocks %d and %d of out overlap: give each its own range".formatted(call, k, i));
        }
      }
      end = Math.max(end, offsets[i] + counts[i]);
    }
  }

  private long[] oneForEachRank(String call, long @Nullable [] given, String name) {
    long[] values = Objects.requireNonNull(given, name);
    if (values.length != size) {
      throw new IllegalArgumentException(
          "%s: %s has %d entries, but needs one for each of the %d ranks"
              .formatted(call, name, values.length, size));
    }
    for (int i = 0; i < size; i++) {
      if (values[i] < 0) {
        throw new IllegalArgumentException(
            "%s: %s[%d] is %d, but must not be negative".formatted(call, name, i, values[i]));
      }
    }
    return values;
  }
}
