package io.ccl.testkit.harness;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.opentest4j.TestAbortedException;

/**
 * One thread per rank. The kit calls a backend only from these, so the test's own thread is always
 * free to enforce the deadline.
 */
public final class RankThreads implements AutoCloseable {
  private static final Duration GRACE = Duration.ofSeconds(1);

  private final List<ExecutorService> workers;
  private final AtomicReferenceArray<Thread> threads;
  private final Duration deadline;
  private boolean hung;

  public RankThreads(int size, Duration deadline) {
    this.deadline = deadline;
    this.threads = new AtomicReferenceArray<>(size);
    this.workers = IntStream.range(0, size).mapToObj(this::worker).toList();
  }

  public int size() {
    return workers.size();
  }

  /** Runs a job on every rank. When one rank fails, the others are interrupted. */
  public <V> List<V> map(IntFunction<V> job) {
    return run(size(), job, deadline, true);
  }

  public void each(IntConsumer job) {
    run(size(), returningRank(job), deadline, true);
  }

  /** Runs a job on one thread, which may act for all ranks. */
  public void onOneThread(Runnable job) {
    run(1, returningRank(_ -> job.run()), deadline, false);
  }

  /**
   * Runs a cleanup job on every rank, and ignores its failures so that they do not hide the
   * original one.
   */
  void cleanUp(IntConsumer job) {
    try {
      run(
          size(),
          returningRank(rank -> quietly(() -> job.accept(rank))),
          hung ? GRACE : deadline,
          true);
    } catch (Hang stuck) {
      // The threads are daemons, and the failure that led here has been reported.
    }
  }

  static void quietly(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException | AssertionError followOn) {
      System.getLogger(RankThreads.class.getName())
          .log(System.Logger.Level.DEBUG, "while cleaning up after a failure", followOn);
    }
  }

  @Override
  public void close() {
    workers.forEach(ExecutorService::shutdownNow);
  }

  private <V> List<V> run(int ranks, IntFunction<V> job, Duration limit, boolean nameRank) {
    BlockingQueue<Integer> ended = new LinkedBlockingQueue<>();
    List<Future<V>> futures = new ArrayList<>();
    for (int i = 0; i < ranks; i++) {
      int rank = i;
      FutureTask<V> task =
          new FutureTask<>(() -> job.apply(rank)) {
            @Override
            protected void done() {
              ended.add(rank);
            }
          };
      futures.add(task);
      workers.get(rank).execute(task);
    }
    long end = System.nanoTime() + limit.toNanos();
    try {
      for (int i = 0; i < ranks; i++) {
        Integer rank = ended.poll(end - System.nanoTime(), TimeUnit.NANOSECONDS);
        if (rank == null) {
          throw hang(futures, limit);
        }
        await(futures.get(rank), nameRank ? "rank " + rank + ": " : "");
      }
      return futures.stream().map(Future::resultNow).toList();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new Hang("the test was interrupted");
    } finally {
      futures.forEach(future -> future.cancel(true));
    }
  }

  private static void await(Future<?> future, String prefix) throws InterruptedException {
    try {
      future.get();
    } catch (ExecutionException e) {
      Throwable failure = future.exceptionNow();
      if (failure instanceof TestAbortedException skip) {
        throw skip;
      }
      throw new AssertionError(prefix + describe(failure), failure);
    }
  }

  static String describe(Throwable failure) {
    return failure instanceof AssertionError
        ? String.valueOf(failure.getMessage())
        : failure.toString();
  }

  private Hang hang(List<? extends Future<?>> futures, Duration limit) {
    hung = true;
    List<Integer> late =
        IntStream.range(0, futures.size())
            .filter(rank -> !futures.get(rank).isDone())
            .boxed()
            .toList();
    Hang hang =
        new Hang("a call did not return within " + limit.toMillis() + " ms, on ranks " + late);
    late.forEach(rank -> hang.addSuppressed(stackTraceOf(rank, threads.get(rank))));
    return hang;
  }

  static Throwable stackTraceOf(int rank, Thread thread) {
    Throwable place = new Throwable("rank " + rank + " is here");
    place.setStackTrace(thread.getStackTrace());
    return place;
  }

  private ExecutorService worker(int rank) {
    return Executors.newSingleThreadExecutor(
        task -> {
          threads.set(
              rank, Thread.ofPlatform().daemon().name("testkit-rank-" + rank).unstarted(task));
          return threads.get(rank);
        });
  }

  private static IntFunction<Integer> returningRank(IntConsumer job) {
    return rank -> {
      job.accept(rank);
      return rank;
    };
  }
}
