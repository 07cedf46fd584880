package io.ccl.testkit.harness;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.testkit.calls.CallOutcome;
import io.ccl.testkit.calls.CheckedCall;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.Tolerance;
import io.ccl.testkit.harness.BackendUnderTest.Placement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The communicators of one job, all in this JVM, each with a thread to call it. */
public final class ThreadWorld implements OpenRanks, CallRunner {
  private final RankThreads crew;
  private final List<CompletableFuture<Communicator>> ranks;
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final TempDirectory rendezvous = TempDirectory.create();

  ThreadWorld(BackendUnderTest subject, int size, CclOptions options) {
    this.crew = new RankThreads(size, subject.deadline());
    this.ranks = Stream.generate(CompletableFuture<Communicator>::new).limit(size).toList();
    try {
      if (subject.placement() == Placement.THREADS) {
        Thread.ofPlatform().daemon().name("testkit-run").start(() -> hold(options));
        crew.each(rank -> await(ranks.get(rank)));
      } else {
        ended.complete(true);
        crew.each(
            rank -> ranks.get(rank).complete(Ccl.join(joining(options, rank, size, rendezvous))));
      }
    } catch (RuntimeException | AssertionError failure) {
      discard();
      throw failure;
    }
  }

  static CclOptions joining(CclOptions options, int rank, int size, TempDirectory rendezvous) {
    CclOptions.Builder own =
        options.toBuilder().rank(rank).worldSize(size).rendezvous(rendezvous.path().toString());
    // A run takes a list of hosts by rank, but a rank that joins takes only its own.
    List<String> hosts = List.of(options.settings().getOrDefault("host.id", "").split(",", -1));
    return (hosts.size() > 1 ? own.setting("host.id", hosts.get(rank)) : own).build();
  }

  public int size() {
    return ranks.size();
  }

  public Communicator rank(int rank) {
    return ranks.get(rank).resultNow();
  }

  /** Runs the body on all ranks at once. */
  public void each(Consumer<Communicator> body) {
    crew.each(rank -> body.accept(rank(rank)));
  }

  /** Runs the body on one thread, under the deadline. */
  public void alone(Runnable body) {
    crew.alone(body);
  }

  @Override
  public List<CallOutcome> call(TestCall call, Tolerance leeway) {
    return crew.map(rank -> CheckedCall.run(rank(rank), call, leeway));
  }

  @Override
  public void close() {
    each(Communicator::close);
    released.complete(true);
    crew.alone(() -> await(ended));
    crew.close();
    rendezvous.close();
  }

  @Override
  public void discard() {
    crew.tidy(
        rank -> {
          if (ranks.get(rank).isDone()) {
            RankThreads.quietly(() -> rank(rank).abort("the test is over"));
            rank(rank).close();
          }
        });
    released.complete(true);
    crew.tidy(_ -> await(ended));
    crew.close();
    RankThreads.quietly(rendezvous::close);
  }

  /** Keeps a run open, and lends its communicators to the crew. */
  private void hold(CclOptions options) {
    try {
      Ccl.run(
          size(),
          options,
          world -> {
            ranks.get(world.rank()).complete(world);
            released.join();
          });
      ended.complete(true);
    } catch (RuntimeException | Error failure) {
      ranks.forEach(rank -> rank.completeExceptionally(failure));
      ended.completeExceptionally(failure);
    }
  }

  private static void await(CompletableFuture<?> future) {
    try {
      future.get();
    } catch (ExecutionException e) {
      throw new AssertionError(RankThreads.describe(future.exceptionNow()), e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
