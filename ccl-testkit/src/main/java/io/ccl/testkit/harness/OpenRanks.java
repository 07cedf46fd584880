package io.ccl.testkit.harness;

/** Ranks that stay open across test cases and rules, because opening them can be slow. */
interface OpenRanks {
  /** Closes the ranks normally, and throws if that fails. */
  void close();

  /** Releases whatever it can, even after a failure, and never throws. */
  void discard();
}
