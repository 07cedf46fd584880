package io.ccl.algorithms.patterns;

import io.ccl.spi.Collective;

/**
 * What an algorithm knows of a call, apart from its counts. Whether the call is in place is not
 * here: ranks may differ in that, so only the builder knows it, and transfers cannot depend on it.
 *
 * @param root 0, unless the collective has a root
 * @param finishes whether the operator has a last step, such as AVG's division
 * @param small whether latency matters more than bandwidth between hosts
 */
public record CallSpec(
    Collective collective,
    HostPlacement placement,
    int root,
    FoldOrder foldOrder,
    boolean finishes,
    boolean small) {

  int rank() {
    return placement.world().me();
  }

  int size() {
    return placement.world().size();
  }

  boolean isRoot() {
    return rank() == root;
  }

  /** Returns how many ranks, from rank 0 on, contribute to a rank's result in a scan. */
  int prefixLength(int rank) {
    return collective == Collective.SCAN ? rank + 1 : rank;
  }

  IllegalStateException unsupported() {
    return new IllegalStateException("this algorithm has no " + collective.methodName());
  }
}
