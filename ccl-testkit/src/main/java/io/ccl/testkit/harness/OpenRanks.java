package io.ccl.testkit.harness;

/** Open ranks, which tries and rules reuse because opening them can be slow. */
interface OpenRanks {
  /** Closes in good order, and fails if that does. */
  void close();

  /** Releases what it can, in any state, and does not fail. */
  void discard();
}
