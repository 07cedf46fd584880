package io.ccl.stress.rank;

/** What a workload calls. */
enum CallKind {
  ALL_REDUCE,
  ALL_REDUCE_OUT_OF_PLACE,
  BROADCAST,
  REDUCE,
  ALL_GATHER,
  REDUCE_SCATTER,
  ALL_TO_ALL,
  GATHER,
  SCATTER,
  SCAN,
  BARRIER,
  SEND_RECEIVE;

  boolean readsAllBlocks() {
    return this == REDUCE_SCATTER || this == ALL_TO_ALL || this == SCATTER;
  }

  boolean writesAllBlocks() {
    return this == ALL_GATHER || this == ALL_TO_ALL || this == GATHER;
  }

  boolean isInPlace() {
    return this == ALL_REDUCE || this == BROADCAST || this == SCAN;
  }
}
