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
  private final RankThreads threads;
  private final List<CompletableFuture<Communicator>> ranks;
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final TempDirectory rendezvous = TempDirectory.create();

  ThreadWorld(BackendUnderTest underTest, int size, CclOptions options) {
    this.threads = new RankThreads(size, underTest.deadline());
    this.ranks = Stream.generate(CompletableFuture<Communicator>::new).limit(size).toList();
    try {
      if (underTest.placement() == Placement.THREADS) {
        Thread.ofPlatform().daemon().name("testkit-run").start(() -> keepRunOpen(options));
        threads.each(rank -> await(ranks.get(rank)));
      } else {
        ended.complete(true);
        threads.each(
            rank ->
                ranks.get(rank).complete(Ccl.join(joinOptions(options, rank, size, rendezvous))));
      }
    } catch (RuntimeException | AssertionError failure) {
      discard();
      throw failure;
    }
  }

  static CclOptions joinOptions(CclOptions options, int rank, int size, TempDirectory rendezvous) {
    CclOptions.Builder own =
        options.toBuilder().rank(rank).worldSize(size).rendezvous(rendezvous.path().toString());
    // For Ccl.run, host.id lists every rank's host. For Ccl.join, it names only the rank's own.
    List<String> hosts = List.of(options.settings().getOrDefault("host.id", "").split(",", -1));
    return (hosts.size() > 1 ? own.setting("host.id", hosts.get(rank)) : own).build();
  }

  public int size() {
    return ranks.size();
  }

  public Communicator rank(int rank) {
    return ranks.get(rank).resultNow();
  }

  /** Joins the job as a newcomer. Its ranks must have joined with these options and a token. */
  public Communicator joinAsNewcomer(CclOptions options) {
    return Ccl.join(
        options.toBuilder()
            .setting("rank", "new")
            .rendezvous(rendezvous.path().toString())
            .build());
  }

  /** Runs the body on all ranks at once. */
  public void each(Consumer<Communicator> body) {
    threads.each(rank -> body.accept(rank(rank)));
  }

  /** Runs the body on one thread, under the deadline. */
  public void onOneThread(Runnable body) {
    threads.onOneThread(body);
  }

  @Override
  public List<CallOutcome> call(TestCall call, Tolerance tolerance) {
    return threads.map(rank -> CheckedCall.run(rank(rank), call, tolerance));
  }

  @Override
  public void close() {
    each(Communicator::close);
    released.complete(true);
    threads.onOneThread(() -> await(ended));
    threads.close();
    rendezvous.close();
  }

  @Override
  public void discard() {
    threads.cleanUp(
        rank -> {
          if (ranks.get(rank).isDone()) {
            RankThreads.quietly(() -> rank(rank).abort("the test is over"));
            rank(rank).close();
          }
        });
    released.complete(true);
    threads.cleanUp(_ -> await(ended));
    threads.close();
    RankThreads.quietly(rendezvous::close);
  }

  /**
   * Calls {@link Ccl#run}, hands its communicators to the rank threads, and keeps it open until
   * released.
   */
  private void keepRunOpen(CclOptions options) {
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
