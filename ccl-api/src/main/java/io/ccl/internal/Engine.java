package io.ccl.internal;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import io.ccl.spi.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One rank of one communicator, as the runtime implements it. The API has checked the arguments
 * against each other; the engine checks them against its own state and its device.
 */
public interface Engine {
  /** Stands for any rank as a source. */
  int ANY_SOURCE = -1;

  int rank();

  int size();

  String backend();

  <T> Buffer<T> allocate(DataType<T> type, long count);

  /**
   * As {@link #run} for an operation of kind {@code COLLECTIVE}. It is the most frequent call, and
   * passing the arguments directly is faster than storing them in an object.
   */
  void collective(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      @Nullable ReduceOp op,
      int root);

  /** Runs an operation to its end, after those that are queued, and returns its result. */
  <R extends @Nullable Object> R run(Operation<R> operation);

  /**
   * Queues an operation behind the earlier ones. Its buffers are checked now, and are reserved
   * until it ends.
   */
  <R extends @Nullable Object> Pending<R> submit(Operation<R> operation);

  /**
   * Agrees on a step with the other ranks, plans it, and returns what runs it. Both this method and
   * the result must be called as the body of a {@code CUSTOM} operation that has the step's
   * buffers.
   *
   * @param transfers each a send or a receive, not both
   */
  Runnable prepare(List<Operation<?>> collectives, List<Transfer> transfers);

  /** Runs a function of the user's, and refuses the calls that it makes on this communicator. */
  void runWithoutCalls(Runnable function);

  /**
   * Runs a collective call on objects. Whatever the steps throw fails the call on all ranks.
   *
   * @param root {@link ByteCollectives#NO_RANK} if the call has none
   */
  <R> R runOnBytes(String method, int root, ObjectLimit limit, Function<ByteCollectives, R> steps);

  /**
   * Multiplies a buffer by a factor on this rank alone; 0 clears it. It must be called in the body
   * of a {@code CUSTOM} operation that writes the buffer.
   */
  void scale(Buffer<?> buffer, double factor);

  /** Says how a collective with equal blocks would run. */
  Explained explain(Collective collective, DataType<?> type, long count, @Nullable ReduceOp op);

  /** Returns the point-to-point calls. */
  Messages messages();

  /** Implements {@link io.ccl.spi.OrderedMessages#start}. */
  Pending<@Nullable Void> submitOrdered(
      @Nullable Buffer<?> sent, int destination, @Nullable Buffer<?> received, int source);

  /** Returns the calls that make other communicators. */
  Members members();

  /** Gives later calls a label for errors and warnings. The function counts those calls from 0. */
  void labelCalls(LongFunction<String> labels);

  String name();

  void setName(String name);

  void setTimeout(Duration timeout);

  Duration timeout();

  Settings settings();

  Totals totals();

  boolean hasFailed();

  /**
   * Sets what is told of the first failure, at once if that has come. It runs under a lock, and
   * must not wait.
   */
  void setFailureListener(Consumer<CclException> listener);

  /** Returns what the last blocking call did. */
  CallCounters counters();

  <E> Optional<E> extension(Class<E> type);

  Path dumpTrace(Path directory);

  void abort(String reason);

  void close();
}
