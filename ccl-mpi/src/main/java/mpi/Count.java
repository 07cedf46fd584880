package mpi;

import org.jspecify.annotations.Nullable;

/** A count that may be too large for an int. */
@SuppressWarnings("ComparableType") // In Open MPI it is a raw Comparable.
public final class Count implements Comparable<Object> {
  private long count;

  /** Makes a count. */
  public Count(long count) {
    this.count = count;
  }

  /** Returns the value. */
  public long getCount() {
    return count;
  }

  /** Sets the value. */
  public void setCount(long count) {
    this.count = count;
  }

  /** Compares it with another {@code Count}. */
  @Override
  public int compareTo(Object other) {
    return Long.compare(count, ((Count) other).count);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Count that && count == that.count;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(count);
  }
}
