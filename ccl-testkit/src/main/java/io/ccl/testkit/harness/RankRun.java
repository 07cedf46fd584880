package io.ccl.testkit.harness;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.opentest4j.TestAbortedException;

/** One {@link Ccl#run} with a deadline. If it fails, the message lists what every rank threw. */
public final class RankRun {
  private final Map<Integer, Thread> running = new ConcurrentSkipListMap<>();
  private final Queue<Failure> failures = new ConcurrentLinkedQueue<>();

  private record Failure(int rank, Throwable thrown) {}

  private RankRun() {}

  public static void run(
      int ranks, CclOptions options, Duration deadline, Consumer<Communicator> body) {
    RankRun run = new RankRun();
    FutureTask<Boolean> job =
        new FutureTask<>(() -> Ccl.run(ranks, options, world -> run.rank(world, body)), true);
    Thread.ofPlatform().daemon().name("testkit-run").start(job);
    try {
      job.get(deadline.toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      Failure first = run.failures.peek();
      if (first != null && first.thrown instanceof TestAbortedException skip) {
        throw skip;
      }
      throw run.report(
          run.failures.isEmpty()
              ? "the ranks did not start: " + job.exceptionNow()
              : run.failures.size() + " of " + ranks + " ranks failed",
          job.exceptionNow());
    } catch (TimeoutException | InterruptedException e) {
      AssertionError late =
          run.report(
              "ranks "
                  + run.running.keySet()
                  + " did not end within "
                  + deadline.toSeconds()
                  + " s",
              e);
      run.running.forEach(
          (rank, thread) -> late.addSuppressed(RankThreads.stackTraceOf(rank, thread)));
      run.running.values().forEach(Thread::interrupt);
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw late;
    }
  }

  private void rank(Communicator world, Consumer<Communicator> body) {
    running.put(world.rank(), Thread.currentThread());
    try {
      body.accept(world);
      world.close();
    } catch (Throwable thrown) {
      failures.add(new Failure(world.rank(), thrown));
      throw thrown;
    } finally {
      running.remove(world.rank());
    }
  }

  private AssertionError report(String heading, Throwable cause) {
    StringBuilder text = new StringBuilder(heading);
    for (Failure failure : failures) {
      text.append("\n  rank ")
          .append(failure.rank)
          .append(": ")
          .append(RankThreads.describe(failure.thrown));
    }
    return new AssertionError(text.toString(), cause);
  }
}
