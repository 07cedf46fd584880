package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A {@link GradientReducer}'s gradients, and their division into buckets. Bucket 0 holds the last
 * gradients of the list. The reducer's monitor guards it.
 */
final class GradientBuckets {
  private static final class Bucket {
    final int first;
    final int end;
    final @Nullable Buffer<?> residual;

    /** Null once one of the bucket's gradients has moved. */
    @Nullable BufferList members;

    Bucket(int first, int end, @Nullable Buffer<?> residual) {
      this.first = first;
      this.end = end;
      this.residual = residual;
    }
  }

  private final List<Buffer<?>> gradients;
  private final @Nullable Buffer<?> residual;
  private final List<Bucket> buckets = new ArrayList<>();
  private final int[] bucketOf;

  GradientBuckets(BufferList list, long bucketBytes, @Nullable Buffer<?> residual) {
    this.gradients = new ArrayList<>(list.asList());
    this.residual = residual;
    this.bucketOf = new int[list.size()];
    long offset = list.total();
    for (int end = list.size(); end > 0; ) {
      int first = end - 1;
      long bytes = list.get(first).bytes();
      while (first > 0 && bytes + list.get(first - 1).bytes() <= bucketBytes) {
        bytes += list.get(--first).bytes();
      }
      long count = bytes / list.get(first).type().byteSize();
      offset -= count;
      Arrays.fill(bucketOf, first, end, buckets.size());
      buckets.add(new Bucket(first, end, residual == null ? null : residual.slice(offset, count)));
      end = first;
    }
  }

  int size() {
    return buckets.size();
  }

  int bucketOf(int index) {
    return bucketOf[index];
  }

  int gradientsIn(int bucket) {
    return buckets.get(bucket).end - buckets.get(bucket).first;
  }

  /** Returns the gradients whose indexes pass a test. */
  List<Buffer<?>> select(IntPredicate test) {
    return select(0, gradients.size(), test);
  }

  /** Returns the gradients of one bucket whose indexes pass a test. */
  List<Buffer<?>> select(int bucket, IntPredicate test) {
    return select(buckets.get(bucket).first, buckets.get(bucket).end, test);
  }

  private List<Buffer<?>> select(int first, int end, IntPredicate test) {
    List<Buffer<?>> selected = new ArrayList<>();
    for (int index = first; index < end; index++) {
      if (test.test(index)) {
        selected.add(gradients.get(index));
      }
    }
    return selected;
  }

  BufferList members(int bucket) {
    Bucket chosen = buckets.get(bucket);
    if (chosen.members == null) {
      chosen.members = new BufferList(gradients.subList(chosen.first, chosen.end));
    }
    return chosen.members;
  }

  /** Returns the bucket's part of the residual, or null without compression. */
  @Nullable Buffer<?> residual(int bucket) {
    return buckets.get(bucket).residual;
  }

  void replace(int index, Buffer<?> gradient) {
    Buffer<?> old = gradients.get(index);
    if (gradient.type() != old.type() || gradient.count() != old.count()) {
      throw new IllegalArgumentException(
          "gradient %d has %d %s, but its new buffer has %d %s: build a new reducer to change that"
              .formatted(index, old.count(), old.type(), gradient.count(), gradient.type()));
    }
    gradient.checkOpen();
    if (residual != null && gradient.overlap(residual)) {
      throw new IllegalArgumentException("gradient " + index + " overlaps the residual");
    }
    gradients.set(index, gradient);
    buckets.get(bucketOf[index]).members = null;
  }

  /** Throws if a gradient overlaps another one among those that are selected. */
  void checkDisjoint(int index, boolean[] selected) {
    for (int other = 0; other < selected.length; other++) {
      if (selected[other] && other != index && gradients.get(other).overlap(gradients.get(index))) {
        throw new IllegalArgumentException(
            "gradients %d and %d overlap: pass every gradient that has moved to setGradient"
                .formatted(index, other));
      }
    }
  }
}
