package io.ccl.stress.rank;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import io.ccl.stress.rank.Event.Kind;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A rank that keeps a communicator open on each of several backends, and makes bursts of checked
 * calls on them. Arguments: seed, rank, ranks, seconds, milliseconds of rest between bursts,
 * samples, and the backends.
 */
public final class SoakRank {
  private static final int CALLS_IN_A_BURST = 16;
  private static final int BURSTS_BETWEEN_CHILDREN = 50;
  private static final int FIRST_PORT = 20_000;

  private final List<Communicator> worlds = new ArrayList<>();
  private final List<CheckedCalls> workloads = new ArrayList<>();
  private final SplittableRandom random;
  private long calls;

  private SoakRank(long seed) {
    random = new SplittableRandom(seed);
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    SoakRank soak = new SoakRank(Long.parseLong(args[0]));
    for (int i = 6; i < args.length; i++) {
      soak.join(Integer.parseInt(args[1]), Integer.parseInt(args[2]), args[i]);
    }
    soak.run(
        Duration.ofSeconds(Long.parseLong(args[3])),
        Duration.ofMillis(Long.parseLong(args[4])),
        Integer.parseInt(args[5]));
    soak.workloads.forEach(CheckedCalls::close);
    soak.worlds.forEach(Communicator::close);
    Event.report(Kind.CLOSED, "");
    System.in.read();
  }

  private void join(int rank, int ranks, String backend) {
    String rendezvous = "127.0.0.1:" + (FIRST_PORT + worlds.size());
    Communicator world =
        Ccl.join(
            CclOptions.builder()
                .rank(rank)
                .worldSize(ranks)
                .rendezvous(rendezvous)
                .backend(backend)
                .build());
    worlds.add(world);
    workloads.add(new CheckedCalls(world, rank % 2 == 0));
  }

  private void run(Duration length, Duration rest, int samples)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    int sampled = 0;
    for (int burst = 0; sampled < samples; burst++) {
      int index = burst % worlds.size();
      Communicator world = worlds.get(index);
      burst(workloads.get(index), world.size());
      if (burst / worlds.size() % BURSTS_BETWEEN_CHILDREN == 0) {
        try (Communicator child = world.duplicate();
            CheckedCalls workload = new CheckedCalls(child, true)) {
          burst(workload, child.size());
        }
      }
      long elapsed = world.allReduce(System.nanoTime() - start, ReduceOp.MAX);
      if (elapsed >= length.toNanos() / samples * (sampled + 1)) {
        Event.report(Kind.SAMPLE, Resources.sample(Duration.ofNanos(elapsed), calls));
        sampled++;
      }
      Thread.sleep(rest);
    }
  }

  private void burst(CheckedCalls workload, int ranks) {
    for (int i = 0; i < CALLS_IN_A_BURST; i++) {
      workload.make(RandomCall.draw(random, ranks));
      calls++;
    }
  }
}
