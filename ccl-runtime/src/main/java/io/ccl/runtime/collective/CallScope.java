package io.ccl.runtime.collective;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import org.jspecify.annotations.Nullable;

/**
 * What a call that is made of several collectives is written with. Offsets are in elements.
 *
 * {@snippet :
 * scope.checkFree(data, true);
 * scope.enter();
 * try {
 *   scope.use(data, true);   // may refuse, leaving the communicator usable
 *   scope.begin(signature, fingerprint);
 *   scope.run(...);
 *   scope.end();
 * } catch (Throwable e) {
 *   throw scope.failed(e);
 * } finally {
 *   scope.exit();
 * }
 * }
 */
public interface CallScope {
  int rank();

  int size();

  /**
   * Refuses a buffer that a pending call holds. It precedes {@link #enter}, which waits for those.
   */
  void checkFree(Buffer<?> buffer, boolean written);

  /** Refuses a buffer on which the user's code, run within this call, has left a call pending. */
  void checkGivenBack(Buffer<?> buffer);

  /** Takes the communicator, after the calls made before this one. Nests outside begin and end. */
  void enter();

  /** Checks one of the caller's buffers, and keeps it open until {@link #exit}. */
  void use(Buffer<?> buffer, boolean written);

  /**
   * Starts a numbered call that ranks must agree on. There may be several between enter and exit.
   */
  void begin(CallSignature signature, long fingerprint);

  /** Runs a collective with blocks of {@code count}. A side that this rank lacks is null. */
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

  /** Copies between disjoint ranges of one type, on the host or the device. */
  void copy(Buffer<?> target, long targetOffset, Buffer<?> source, long sourceOffset, long count);

  /** Allocates in the backend's memory. What is left open is freed with the rank. */
  <T> Buffer<T> allocate(DataType<T> type, long count);

  /** Closes a buffer when the communicator closes. */
  void closeWithCommunicator(Buffer<?> buffer);

  /** Ends the numbered call: its result is usable. */
  void end();

  /**
   * Returns what to throw. It first fails the communicator on all ranks, which a {@code
   * MismatchException} reaches as such. Only an unchecked exception outside begin and end, which
   * refuses an argument, leaves the communicator usable.
   */
  RuntimeException failed(Throwable cause);

  /** As {@link #failed}, but fails the communicator even outside begin and end. */
  RuntimeException abandon(Throwable cause);

  /** Releases the buffers and the communicator. */
  void exit();
}
