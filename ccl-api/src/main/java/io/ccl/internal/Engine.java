package io.ccl.internal;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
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

  /** Runs a collective to its end. In place, {@code in} and {@code out} overlap. */
  void collective(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      @Nullable ReduceOp op,
      int root);

  /** Returns the blocking calls that are made of several collectives. */
  Composites composites();

  /**
   * Queues a blocking call of this engine behind earlier ones, for the progress thread. The buffers
   * are checked now, and reserved until it ends.
   */
  <V extends @Nullable Object> Pending<V> submit(
      Supplier<V> call, List<? extends Buffer<?>> reads, List<? extends Buffer<?>> writes);

  /** Returns the point-to-point side. */
  Messages messages();

  /**
   * Returns null for a negative colour.
   *
   * @param method what the user called, such as {@code duplicate}, for errors and traces
   */
  @Nullable Engine split(int color, int key, String method);

  /** Gives later calls a label for errors and warnings. The function counts those calls from 0. */
  void labelCalls(LongFunction<String> labels);

  Engine shrink();

  /** Returns what the last blocking call did. */
  CallCounters counters();

  <E> Optional<E> extension(Class<E> type);

  Path dumpTrace(Path directory);

  void abort(String reason);

  void close();
}
