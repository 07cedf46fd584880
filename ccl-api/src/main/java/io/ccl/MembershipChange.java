package io.ccl;

import io.ccl.internal.Succeeded;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * How a communicator's ranks differ from those of the communicator that was shrunk or reconfigured
 * to make it. For a newcomer, that is the world which admitted it.
 */
public final class MembershipChange {
  private final int previousSize;
  private final List<Integer> previousRanks;

  MembershipChange(Succeeded succeeded) {
    this.previousSize = succeeded.previousSize();
    this.previousRanks = succeeded.previousRanks();
  }

  /** Returns the number of ranks before the change. */
  public int previousSize() {
    return previousSize;
  }

  /** Returns the number of ranks after the change. */
  public int size() {
    return previousRanks.size();
  }

  /**
   * Returns a rank's old number, or nothing if it is a newcomer.
   *
   * @throws IndexOutOfBoundsException if there is no such rank now
   */
  public OptionalInt previousRank(int rank) {
    int previous = previousRanks.get(rank);
    return previous < 0 ? OptionalInt.empty() : OptionalInt.of(previous);
  }

  /** Returns the newcomers, by their new numbers, in ascending order. */
  public List<Integer> joined() {
    return IntStream.range(0, size()).filter(rank -> previousRanks.get(rank) < 0).boxed().toList();
  }

  /** Returns the ranks that were lost or have left, by their old numbers, in ascending order. */
  public List<Integer> left() {
    BitSet left = new BitSet();
    left.set(0, previousSize);
    previousRanks.stream().filter(previous -> previous >= 0).forEach(left::clear);
    return left.stream().boxed().toList();
  }

  @Override
  public String toString() {
    return "%d ranks became %d: old ranks %s left, and new ranks %s joined"
        .formatted(previousSize, size(), left(), joined());
  }
}
