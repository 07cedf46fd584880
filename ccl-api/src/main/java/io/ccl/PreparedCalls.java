package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Operation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Several collectives and messages that are checked, planned and agreed once, and then run any
 * number of times as one step, like MPI's persistent requests or a group of NCCL calls.
 *
 * {@snippet :
 * try (PreparedCalls step = world.prepare(calls -> {
 *   calls.sendReceive(edge, right, halo, left, 0);
 *   calls.allReduce(error, ReduceOp.MAX);
 * })) {
 *   while (compute()) {
 *     step.run();
 *   }
 * }
 * }
 *
 * <p>A run is a collective call: all ranks run the same step at the same place among their other
 * collectives, or get a {@link MismatchException}. It reads and writes the buffers as they are at
 * that time. Its collectives run in the order recorded, and give the same bits as the ordinary
 * calls, unless a backend's own library runs them and does not promise that. Its messages are all
 * in flight together while the collectives run. They match only each other, and never an ordinary
 * send or receive.
 *
 * <p>Failures and threads are as for the {@link Communicator}'s own calls. A step belongs to its
 * communicator, so it must be prepared again after a {@link Communicator#shrink}.
 */
public final class PreparedCalls implements AutoCloseable {
  private static final Duration DEFAULT_WARM_UP = Duration.ofSeconds(2);
  private static final long WARM_UP_BATCH_NANOS = 10_000_000;

  private final Communicator communicator;
  private final Engine engine;
  private volatile @Nullable Step step;

  private record Step(Operation<?> operation, List<Buffer<?>> written) {}

  PreparedCalls(Communicator communicator, Engine engine, CallRecorder calls) {
    this.communicator = communicator;
    this.engine = engine;
    StepBuffers buffers = new StepBuffers(calls, engine.rank());
    Runnable body =
        engine.run(
            Operation.custom(
                () -> engine.prepare(calls.collectives, calls.transfers),
                buffers.written(),
                buffers.onlyRead()));
    Operation<@Nullable Void> operation =
        Operation.<@Nullable Void>custom(
            () -> {
              body.run();
              return null;
            },
            buffers.written(),
            buffers.onlyRead());
    this.step = new Step(operation, buffers.written());
  }

  /**
   * Runs the step, and returns when all its results are usable. It allocates nothing, except to
   * keep a peer's messages that arrive early in great numbers. {@link Communicator#lastStats} then
   * gives the totals of its calls.
   *
   * @throws IllegalStateException if the step, its communicator or one of its buffers is closed
   */
  public void run() {
    engine.run(step().operation);
  }

  /**
   * Starts a run, as {@link AsyncCommunicator} starts a collective: its messages too begin once the
   * collectives started before it have ended. It matches a {@link #run} on another rank.
   */
  public Request start() {
    return new Request(engine.submit(step().operation));
  }

  /** As {@link #warmUp(Duration)} for 2 seconds. */
  public void warmUp() {
    warmUp(DEFAULT_WARM_UP);
  }

  /**
   * Runs the step again and again, at least once, so that the JVM has compiled its code and mapped
   * its memory before the first run that matters. All ranks call it, and it ends soon after the
   * shortest of their durations.
   *
   * <p>The buffers hold the same data afterwards as before. Meanwhile they belong to the call,
   * which keeps a copy of those that the step writes. User-defined operators and compressors are
   * called.
   */
  public void warmUp(Duration duration) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException("duration is " + duration + ", but must not be negative");
    }
    List<Buffer<?>> written = step().written;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment[] saved =
          written.stream()
              .map(buffer -> arena.allocate(buffer.bytes(), Long.BYTES))
              .toArray(MemorySegment[]::new);
      // As an operation, it is refused if a pending call has one of the buffers.
      engine.run(Operation.custom(() -> save(written, saved), written, List.of()));
      long nanos = TimeUnit.NANOSECONDS.convert(duration);
      long start = System.nanoTime();
      long done = 0;
      for (long batch = 1; batch > 0; ) {
        for (long i = 0; i < batch; i++) {
          runAndRestore(written, saved);
        }
        done += batch;
        long elapsed = Math.max(1, System.nanoTime() - start);
        long next =
            elapsed >= nanos ? 0 : 1 + (long) ((double) WARM_UP_BATCH_NANOS * done / elapsed);
        batch = communicator.allReduce(next, ReduceOp.MIN);
      }
    }
  }

  /** Forgets the step, but closes no buffer. It needs no peer, and a pending run goes on. */
  @Override
  public void close() {
    step = null;
  }

  private static MemorySegment[] save(List<Buffer<?>> written, MemorySegment[] saved) {
    for (int i = 0; i < saved.length; i++) {
      written.get(i).read(saved[i]);
    }
    return saved;
  }

  private void runAndRestore(List<Buffer<?>> written, MemorySegment[] saved) {
    try {
      run();
    } catch (CclException | Error e) {
      // Any other exception refused the run before it wrote anything.
      restore(written, saved);
      throw e;
    }
    restore(written, saved);
  }

  private static void restore(List<Buffer<?>> written, MemorySegment[] saved) {
    for (int i = 0; i < saved.length; i++) {
      written.get(i).write(saved[i]);
    }
  }

  private Step step() {
    Step open = step;
    if (open == null) {
      throw new IllegalStateException("the prepared calls are closed");
    }
    return open;
  }
}
