package io.ccl.internal;

/** A block of the runtime's, which top-k can search without copying it. */
public interface SearchableBlock {
  /** Returns the first index from {@code from} on whose magnitude reaches a bound, or the count. */
  int next(int from, double least);
}
