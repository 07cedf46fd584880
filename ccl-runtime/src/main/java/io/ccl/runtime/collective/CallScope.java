package io.ccl.runtime.collective;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.Operation;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What a composite call, which is made of several collectives, is written with. It calls {@link
 * #begin}, runs its collectives, and calls {@link #end}. {@link Collectives} has taken the progress
 * lock and pinned the buffers by then, and handles whatever the call throws. Offsets are in
 * elements.
 */
public interface CallScope {
  int rank();

  int size();

  /** Throws if the user's {@code ShardStep} has left a non-blocking call pending on a buffer. */
  void checkNoneLeftPending(Buffer<?> buffer);

  /**
   * Starts an entry in the call log, whose signature all ranks must agree on. From here to {@link
   * #end}, any exception fails the communicator. One composite call may make several entries.
   */
  void begin(CallSignature signature, long fingerprint);

  /** Runs a collective with blocks of {@code count}. A buffer that this rank ignores is null. */
  void run(
      Collective collective,
      @Nullable Buffer<?> in,
      long inOffset,
      @Nullable Buffer<?> out,
      long outOffset,
      long count,
      @Nullable ReduceOp op,
      int root);

  /**
   * Runs an all-gather, reduce-scatter, gather or scatter whose blocks have these lengths, which
   * all ranks are known to agree on.
   */
  void runUneven(
      Collective collective,
      @Nullable Buffer<?> in,
      long inOffset,
      @Nullable Buffer<?> out,
      long outOffset,
      long[] counts,
      @Nullable ReduceOp op,
      int root);

  /**
   * Runs an all-to-all between disjoint buffers, with lengths that each pair is known to agree on.
   */
  void exchange(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts);

  /**
   * Plans one collective, to be run many times.
   *
   * @param agreedCounts empty if the blocks are equal; for an all-to-all, the receive counts
   */
  PlannedCollective plan(Operation<?> call, long[] agreedCounts);

  /** Plans a call with counts as {@link #plan} does, and runs it once. */
  void run(Operation<?> call, long[] agreedCounts);

  /** Runs a planned collective between {@link #begin} and {@link #end}. */
  void run(PlannedCollective planned);

  /** Begins, runs and ends a planned collective with equal blocks, as the ordinary call does. */
  void runAsCall(PlannedCollective planned);

  /** See {@link io.ccl.spi.NativeCollectives#maxGroupBytes}. */
  long maxGroupBytes();

  /** Runs native collectives as one group, between {@link #begin} and {@link #end}. */
  void runGroup(PlannedCollective[] group);

  /** Returns the number of each rank's host. */
  List<Integer> hosts();

  /**
   * Sets or removes work that collectives do while they wait. It does a small piece at a time, and
   * returns false if none is left. It may {@link #copy}, and so never runs on a device backend,
   * where a copy could wait for the collective.
   */
  void whileWaiting(@Nullable BooleanSupplier work);

  /** Copies between disjoint ranges of one type, on the host or the device. */
  void copy(Buffer<?> target, long targetOffset, Buffer<?> source, long sourceOffset, long count);

  /** Allocates in the backend's memory. What is left open is freed with the rank. */
  <T> Buffer<T> allocate(DataType<T> type, long count);

  /** Allocates the buffer that the call returns. It is freed if the call fails. */
  <T> Buffer<T> allocateResult(DataType<T> type, long count);

  /** Closes a buffer when the communicator closes. */
  void closeWithCommunicator(Buffer<?> buffer);

  /**
   * Starts a run of a prepared step, with an entry in the call log that moves no data. Later calls
   * check that ranks agree on it.
   */
  void beginStep(CallSignature signature, long fingerprint);

  void endStep();

  /** Ends the entry in the call log. The result is usable on return. */
  void end();

  /** As {@link #end}, for a call that is too short to be worth timing unless it had to wait. */
  void endShort();

  /** Fails the communicator on all ranks, even outside begin and end, and returns what to throw. */
  RuntimeException abandon(Throwable cause);
}
