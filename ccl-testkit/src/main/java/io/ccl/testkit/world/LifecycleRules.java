package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.Settings;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.RankThreads;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The rules for finding, opening and closing a backend. */
public final class LifecycleRules {
  private static final int MIN_ROUNDS = 4;
  private static final Duration QUICK_ROUNDS_END_AFTER = Duration.ofSeconds(1);
  private static final Duration GC_INTERVAL = Duration.ofMillis(200);

  private LifecycleRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "L1",
            "A backend has a proper name, and says whether it can run",
            LifecycleRules::provider),
        new Rule(
            "L2",
            "Opening waits for no peer, and closing may be repeated",
            LifecycleRules::opensAlone),
        new Rule(
            "L3",
            "A rank may close straight after its last call",
            LifecycleRules::closesAfterLastCall),
        new Rule(
            "L4", "Closing leaves no thread, descriptor or mapping behind", LifecycleRules::leaks));
  }

  private static void provider(RuleRunner runner) {
    onOneThread(
        runner,
        () -> {
          Backend backend = runner.underTest().backend();
          Settings settings = runner.underTest().settings();
          assertTrue(
              backend.name().matches("[a-z0-9-]+"), "the name is \"" + backend.name() + "\"");
          assertEquals(Optional.empty(), backend.whyUnavailable(settings), "why it is unavailable");
          backend.describe(settings).forEach(line -> assertNotNull(line, "a line of describe"));
          for (String name : backend.settingNames()) {
            assertTrue(
                name.matches("[a-z0-9]+(\\.[a-z0-9]+)*"),
                "the name of a setting is \"" + name + "\"");
          }
        });
  }

  private static void opensAlone(RuleRunner runner) {
    onOneThread(
        runner,
        () -> {
          RankBackend opened =
              runner
                  .underTest()
                  .backend()
                  .open(
                      new BareBackend.Context(
                          0, runner.ranks(1, 2), runner.underTest().settings()));
          opened.close();
          opened.close();
        });
  }

  private static void closesAfterLastCall(RuleRunner runner) {
    int ranks = runner.ranks(2, 3);
    int[] expected = IntStream.range(0, 20_000).toArray();
    repeat(
        runner,
        1000,
        round -> {
          runner
              .openRanks()
              .world(ranks)
              .each(
                  world -> {
                    int root = round / 2 % ranks;
                    if (round % 2 == 0) {
                      int[] data = world.rank() == root ? expected : new int[expected.length];
                      world.broadcast(data, root);
                      world.close();
                      assertArrayEquals(expected, data, "the last broadcast");
                    } else {
                      world.barrier();
                      world.close();
                    }
                  });
          runner.openRanks().closeAll();
        });
  }

  private static void leaks(RuleRunner runner) {
    int ranks = runner.ranks(1, 2);
    IntConsumer cycle =
        _ -> {
          runner.openRanks().world(ranks).each(LifecycleRules::useEverything);
          runner.openRanks().closeAll();
        };
    // Warm up, because what the first use loads or starts permanently is not a leak.
    cycle.accept(0);
    System.gc();
    ProcessResources before = ProcessResources.now();
    int rounds = repeat(runner, 200, cycle);
    Polling.until(
        runner.underTest().waitLimit(),
        () -> {
          if (Polling.within(
              GC_INTERVAL, () -> ProcessResources.now().growthSince(before) < MIN_ROUNDS)) {
            return true;
          }
          System.gc();
          return false;
        },
        () ->
            "%d jobs that have closed have grown the process from %s to %s"
                .formatted(rounds, before, ProcessResources.now()));
  }

  /** The buffer is left open, since closing the communicator must free it. */
  private static void useEverything(Communicator world) {
    DeviceBuffer<Float> data = world.allocate(DataType.FLOAT32, 50_000);
    world.allReduce(data, ReduceOp.SUM);
    int peer = world.size() - 1 - world.rank();
    world.async().sendReceive(data.slice(0, 10), peer, data.slice(10, 10), peer, 1).await();
  }

  /** Runs all rounds, or in the quick profile as many as fit in a second, and returns how many. */
  private static int repeat(RuleRunner runner, int most, IntConsumer round) {
    long end = System.nanoTime() + QUICK_ROUNDS_END_AFTER.toNanos();
    int done = 0;
    while (done < most
        && (done < MIN_ROUNDS || runner.profile().thorough() || System.nanoTime() - end < 0)) {
      round.accept(done++);
    }
    return done;
  }

  private static void onOneThread(RuleRunner runner, Runnable body) {
    try (RankThreads threads = new RankThreads(1, runner.underTest().deadline())) {
      threads.onOneThread(body);
    }
  }
}
