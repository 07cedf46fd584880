package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.cli.support.Choices;
import java.util.List;
import java.util.Map;

/** What can be measured, with the shape of its buffers. */
enum BenchOperation {
  ALL_REDUCE,
  BROADCAST,
  REDUCE,
  ALL_GATHER,
  REDUCE_SCATTER,
  ALL_TO_ALL,
  GATHER,
  SCATTER,
  SCAN,
  EXCLUSIVE_SCAN,
  SEND_RECEIVE,
  BARRIER;

  static BenchOperation named(String name) {
    return Choices.named(
        "operation",
        name,
        List.of(values()),
        Map.of("bcast", BROADCAST, "exscan", EXCLUSIVE_SCAN, "sendrecv", SEND_RECEIVE));
  }

  int inputBlocks(int ranks) {
    return this == REDUCE_SCATTER || this == ALL_TO_ALL || this == SCATTER ? ranks : 1;
  }

  int outputBlocks(int ranks) {
    return this == ALL_GATHER || this == ALL_TO_ALL || this == GATHER ? ranks : 1;
  }

  /** Returns the blocks in the larger buffer, whose bytes are a measurement's size. */
  int blocks(int ranks) {
    return Math.max(inputBlocks(ranks), outputBlocks(ranks));
  }

  boolean reduces() {
    return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER || scans();
  }

  boolean accepts(ReduceOp op, DataType<?> type) {
    return !reduces() || (op.supports(type) && !(scans() && op.equals(ReduceOp.AVG)));
  }

  boolean isRooted() {
    return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
  }

  boolean hasInput(int rank, int root) {
    return this != BARRIER && (rank == root || (this != BROADCAST && this != SCATTER));
  }

  boolean hasOutput(int rank, int root) {
    return this != BARRIER && (rank == root || (this != REDUCE && this != GATHER));
  }

  /** Returns whether ccl has this form of the call. */
  boolean has(BufferPlacement placement) {
    return placement == BufferPlacement.IN_PLACE
        ? this != SEND_RECEIVE
        : !(this == BROADCAST || this == BARRIER || scans());
  }

  /** Returns the form that programs use most. */
  BufferPlacement usualPlacement() {
    return this == ALL_REDUCE || !has(BufferPlacement.OUT_OF_PLACE)
        ? BufferPlacement.IN_PLACE
        : BufferPlacement.OUT_OF_PLACE;
  }

  /** Returns whether the in-place call overwrites all of every rank's input. */
  boolean overwritesInput() {
    return this == ALL_REDUCE;
  }

  /** Returns bus bandwidth over algorithm bandwidth, as nccl-tests defines them. */
  double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    return this == ALL_REDUCE ? 2 * others : blocks(2) > 1 ? others : 1;
  }

  private boolean scans() {
    return this == SCAN || this == EXCLUSIVE_SCAN;
  }
}
