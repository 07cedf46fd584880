package io.ccl.stress.chaos;

import static io.ccl.stress.chaos.Finding.require;

import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.stress.rank.Event;
import io.ccl.stress.rank.Event.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs one job, injects one fault, and checks the outcome. The seed fixes all but the timing. */
final class Trial {
  /** Each algorithm once, and automatic selection in about a quarter of the trials. */
  private static final List<String> ALGORITHMS =
      Stream.concat(
              Collections.nCopies(4, "auto").stream(),
              Stream.of(Algorithm.values()).filter(a -> a != Algorithm.LOCAL).map(Algorithm::label))
          .toList();

  private final BackendSetup setup;
  private final Fault fault;
  private final Random random;
  private final Hosts network;
  private final List<Integer> hosts;
  private final List<Integer> everyone;
  private final List<Worker> workers;
  private final int victim;
  private final String algorithm;
  private Duration slowestDetection = Duration.ZERO;

  Trial(BackendSetup setup, Fault fault, Random random, Hosts network, WorkerPool pool) {
    this.setup = setup;
    this.fault = fault;
    this.random = random;
    this.network = network;
    int size = random.nextInt(fault == Fault.KILL_TWICE ? 3 : 2, 5);
    this.hosts = new ArrayList<>(setup.hosts.subList(0, size));
    Collections.shuffle(hosts, random);
    this.everyone = IntStream.range(0, size).boxed().toList();
    this.victim = random.nextInt(size);
    this.algorithm = ALGORITHMS.get(random.nextInt(ALGORITHMS.size()));
    this.workers = pool.take(hosts);
  }

  List<Worker> workers() {
    return workers;
  }

  /** Returns the longest that a survivor took to throw after a kill in mid-run, or zero. */
  Duration slowestDetection() {
    return slowestDetection;
  }

  /** Throws a {@link Finding} unless ccl behaves as documented. */
  void run(int port) {
    join(port);
    if (fault != Fault.KILL_JOINING && fault != Fault.MISMATCH) {
      await(everyone, Kind.RUNNING);
      sleepUpTo(50);
    }
    switch (fault) {
      case KILL -> kill();
      case KILL_TWICE -> killTwice();
      case KILL_JOINING -> killJoining();
      case PAUSE -> pause();
      case FREEZE -> freeze();
      case MISMATCH -> mismatch();
      case ABORT, INTERRUPT, CLOSE, THROWING_CALLBACK -> quit();
      case FULL_HEAP -> fillHeap();
      case NO_DESCRIPTORS, CONTROL_CLOSED, CONTROL_RESET -> survive(this::inject, () -> {});
      case LOSS -> survive(() -> network.lose(random.nextInt(1, 6)), network::heal);
      case OUTAGE -> survive(() -> network.partition(Set.of(hosts.get(victim))), network::heal);
      case PARTITION -> partition();
    }
    for (int rank : living()) {
      String threads = await(rank, Kind.CLOSED).event().text();
      require(threads.isEmpty(), "left behind: rank " + rank + " still runs " + threads);
    }
    Leftovers.check(workers);
  }

  private void join(int port) {
    String settings =
        "%s world.size=%d rendezvous=%s:%d token=chaos-%d algorithm=%s%s"
            .formatted(
                setup.settings,
                everyone.size(),
                setup.hasNetwork() ? Hosts.address(hosts.getFirst()) : "127.0.0.1",
                port,
                port,
                algorithm,
                switch (fault) {
                  case FREEZE, PARTITION -> " heartbeat.timeout=3s";
                  case KILL_JOINING -> " timeout=4s";
                  default -> "";
                });
    long seed = random.nextLong();
    int mismatchAt = fault == Fault.MISMATCH ? random.nextInt(30) : -1;
    for (int rank : everyone) {
      int disagreesAt = rank == victim ? mismatchAt : -1;
      workers
          .get(rank)
          .send(
              "join %d %d %b rank=%d %s"
                  .formatted(seed, disagreesAt, fault.opensChildren(), rank, settings));
    }
  }

  /** All survivors blame the victim, and go on together. */
  private void kill() {
    long killedAt = System.nanoTime();
    workers.get(victim).kill();
    for (int rank : living()) {
      slowestDetection =
          Collections.max(
              List.of(
                  slowestDetection,
                  Duration.ofNanos(await(rank, Kind.FAILED).nanoTime() - killedAt)));
    }
    expectBlame(living(), List.of(victim));
    expectWorld(living());
  }

  /** The second victim dies about when the others shrink. */
  private void killTwice() {
    workers.get(victim).kill();
    int second = living().get(random.nextInt(living().size()));
    await(second, Kind.FAILED);
    sleepUpTo(10);
    workers.get(second).kill();
    expectBlame(living(), List.of(victim, second));
    expectWorld(living());
  }

  /** Whether the others had joined is a matter of timing, but they must fail and close. */
  private void killJoining() {
    await(everyone, Kind.JOINING);
    sleepUpTo(random.nextBoolean() ? 50 : 400);
    workers.get(victim).kill();
    await(living(), Kind.FAILED);
    stop(living());
    await(living(), Kind.CLOSED);
    expectAtMostOneWorld();
  }

  private void pause() {
    survive(() -> workers.get(victim).signal("STOP"), () -> workers.get(victim).signal("CONT"));
  }

  /** Checks that a transient fault causes no error, even if the job ends during it. */
  private void survive(Runnable begin, Runnable end) {
    begin.run();
    sleepUpTo(500);
    stop(everyone);
    if (fault == Fault.LOSS) {
      await(everyone, Kind.CLOSED);
    }
    sleepUpTo(fault == Fault.LOSS ? 1 : 500);
    end.run();
    await(everyone, Kind.CLOSED);
    for (int rank : everyone) {
      boolean allowed = workers.get(rank).first(Kind.FAILED).map(this::isStatedLimit).orElse(true);
      require(allowed, "false alarm on rank " + rank);
    }
    expectWorld(everyone);
  }

  /**
   * Aeron cannot retry if the last descriptor is taken between ccl's check and its opening a log.
   */
  private boolean isStatedLimit(Event failure) {
    return fault == Fault.NO_DESCRIPTORS
        && failure
            .text()
            .matches(".*Aeron cannot open a stream: .*logbuffer: Too many open files.*");
  }

  /** The victim wakes after the others have given up on it, and must not form a second world. */
  private void freeze() {
    List<Integer> others = ranks(rank -> rank != victim);
    workers.get(victim).signal("STOP");
    expectBlame(others, List.of(victim));
    stop(others);
    if (others.size() > 1) {
      expectWorld(others);
    }
    await(others, Kind.CLOSED);
    workers.get(victim).signal("CONT");
    await(victim, Kind.FAILED);
    workers.get(victim).send("stop");
    await(victim, Kind.CLOSED);
    expectAtMostOneWorld();
  }

  private void mismatch() {
    for (int rank : everyone) {
      String failure = await(rank, Kind.FAILED).event().text();
      require(failure.startsWith("MismatchException"), "wrong error on rank " + rank);
    }
  }

  /** Has the victim inject the fault itself, and waits until any shortage is over. */
  private void inject() {
    workers.get(victim).send(fault + " " + random.nextLong(100_000_000, 1_000_000_000));
    await(victim, Kind.INJECTED);
  }

  /** If the victim fails, the others learn why and go on. They never take it for dead. */
  private void fillHeap() {
    List<Integer> others = ranks(rank -> rank != victim);
    inject();
    stop(everyone);
    await(victim, Kind.CLOSED);
    if (workers.get(victim).first(Kind.FAILED).isEmpty()) {
      expectWorld(everyone);
    } else {
      expectBlame(others, List.of(victim));
      for (int rank : others) {
        String failure = await(rank, Kind.FAILED).event().text();
        require(failure.contains("OutOfMemoryError"), "wrong error on rank " + rank);
      }
      expectWorld(others);
    }
    // A JDK class whose initializer ran out of memory would stay unusable in the next trial.
    workers.get(victim).kill();
  }

  /** The victim aborts, closes, is interrupted or throws, at an arbitrary moment. */
  private void quit() {
    List<Integer> others = ranks(rank -> rank != victim);
    workers.get(victim).send(fault.toString());
    await(victim, Kind.FAILED);
    for (int rank : others) {
      // A close between two calls is orderly, so the others see a mismatch: one call too few.
      boolean disagreed = await(rank, Kind.FAILED).event().text().startsWith("MismatchException");
      if (disagreed && fault == Fault.CLOSE) {
        stop(others);
        return;
      }
    }
    expectBlame(others, List.of(victim));
    expectWorld(others);
  }

  /** Each side blames the other, and only a majority goes on. */
  private void partition() {
    List<Integer> distinct = hosts.stream().distinct().toList();
    Set<Integer> side = Set.copyOf(distinct.subList(0, random.nextInt(1, distinct.size())));
    List<Integer> inside = ranks(rank -> side.contains(hosts.get(rank)));
    List<Integer> outside = ranks(rank -> !inside.contains(rank));
    network.partition(side);
    expectBlame(inside, outside);
    expectBlame(outside, inside);
    stop(everyone);
    for (List<Integer> part : List.of(inside, outside)) {
      if (2 * part.size() > everyone.size()) {
        expectWorld(part);
      } else {
        await(part, Kind.EXCLUDED);
      }
    }
    await(everyone, Kind.CLOSED);
    network.heal();
  }

  private void expectBlame(List<Integer> ranks, List<Integer> culprits) {
    for (int rank : ranks) {
      String[] failure = await(rank, Kind.FAILED).event().text().split(" ", 3);
      require(
          failure[0].equals("PeerFailedException")
              && culprits.contains(Integer.valueOf(failure[1])),
          "wrong error: rank " + rank + " should blame one of " + culprits);
    }
  }

  /** Stops these ranks, which must finish as a world of exactly themselves. */
  private void expectWorld(List<Integer> members) {
    stop(members);
    for (int rank : members) {
      String world = await(rank, Kind.FINISHED).event().text();
      require(world.equals(members.toString()), "wrong world: " + world + ", not " + members);
    }
  }

  private void expectAtMostOneWorld() {
    List<String> worlds =
        workers.stream().flatMap(w -> w.first(Kind.FINISHED).stream()).map(Event::text).toList();
    require(Set.copyOf(worlds).size() <= 1, "two worlds: " + worlds);
  }

  private void stop(List<Integer> ranks) {
    ranks.forEach(rank -> workers.get(rank).send("stop"));
  }

  private void await(List<Integer> ranks, Kind kind) {
    ranks.forEach(rank -> await(rank, kind));
  }

  private Worker.Report await(int rank, Kind kind) {
    return workers.get(rank).await(kind, Worker.HANG, workers);
  }

  private List<Integer> living() {
    return ranks(rank -> !workers.get(rank).wasKilled());
  }

  private List<Integer> ranks(IntPredicate chosen) {
    return everyone.stream().filter(chosen::test).toList();
  }

  private void sleepUpTo(int millis) {
    Shell.sleep(Duration.ofNanos(random.nextLong(millis * 1_000_000L)));
  }

  @Override
  public String toString() {
    return "%s on %s, ranks on hosts %s, victim %d, algorithm %s"
        .formatted(fault, setup, hosts, victim, algorithm);
  }
}
