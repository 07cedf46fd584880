package io.ccl.testkit.world;

import static io.ccl.testkit.world.Numbers.allocate;
import static io.ccl.testkit.world.Numbers.numbers;
import static io.ccl.testkit.world.Numbers.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MembershipChange;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.testkit.harness.BackendUnderTest.Placement;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.ThreadWorld;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.opentest4j.TestAbortedException;

/** The rules for ranks that leave and join, and for the state that they share. */
public final class ReconfigurationRules {
  /** A little over two of the chunks in which a state is compared. */
  private static final int COUNT = 530_000;

  private ReconfigurationRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "L5",
            "A rank can leave, and the others go on with their buffers",
            ReconfigurationRules::leave),
        new Rule(
            "L6",
            "A newcomer can join a running job, and gets its state",
            ReconfigurationRules::join));
  }

  private static void leave(RuleRunner runner) {
    runner
        .openRanks()
        .inNewWorld(
            runner.ranks(2, 3),
            runner.openRanks().options().build(),
            ranks ->
                ranks.each(
                    world -> {
                      if (world.rank() == 0) {
                        world.membership().requestLeave();
                      }
                      assertEquals(
                          1,
                          world.membership().pendingChanges().leaving(),
                          "the ranks that wish to leave");
                      if (world.rank() == 0) {
                        world.membership().leave();
                        return;
                      }
                      try (DeviceBuffer<Integer> data =
                              allocate(world, numbers(world.rank(), COUNT));
                          Communicator rest = world.reconfigure(1)) {
                        MembershipChange change = rest.membership().change().orElseThrow();
                        assertEquals(List.of(0), change.left(), "the ranks that left");
                        assertEquals(
                            OptionalInt.of(world.rank()),
                            change.previousRank(rest.rank()),
                            "the old rank");
                        rest.allReduce(data, ReduceOp.MIN);
                        assertArrayEquals(numbers(1, COUNT), read(data), "a result without rank 0");
                      }
                    }));
  }

  private static void join(RuleRunner runner) {
    if (runner.underTest().placement() == Placement.THREADS) {
      throw new TestAbortedException("a job of threads admits no newcomer: declare joined()");
    }
    CclOptions options = runner.openRanks().options().setting("token", "the kit's token").build();
    int size = runner.ranks(2, 3);
    runner
        .openRanks()
        .inNewWorld(
            size - 1,
            options.toBuilder().setting("elastic", "true").build(),
            ranks -> grow(ranks, options, size));
  }

  private static void grow(ThreadWorld ranks, CclOptions options, int size) {
    CompletableFuture<?> newcomer =
        CompletableFuture.runAsync(
            () -> {
              try (Communicator world = ranks.joinAsNewcomer(options);
                  DeviceBuffer<Integer> state = allocate(world, new int[COUNT])) {
                shareState(world, size, -1, state);
              }
            },
            task -> Thread.ofPlatform().daemon().name("testkit-newcomer").start(task));
    ranks.each(
        world -> {
          // A newcomer that has failed ends the wait too, and its failure is thrown below.
          while (world.membership().pendingChanges().joining() == 0
              && world.allReduce(newcomer.isDone() ? 1 : 0, ReduceOp.MAX) == 0) {
            LockSupport.parkNanos(5_000_000);
          }
          newcomer.getNow(null);
          try (DeviceBuffer<Integer> state = allocate(world, numbers(7, COUNT));
              Communicator grown = world.reconfigure(size)) {
            shareState(grown, size, 41, state);
          }
        });
    ranks.onOneThread(newcomer::join);
  }

  private static void shareState(
      Communicator world, int size, long step, DeviceBuffer<Integer> state) {
    assertEquals(
        List.of(size - 1), world.membership().change().orElseThrow().joined(), "the newcomers");
    assertThrows(
        MismatchException.class, () -> world.checkReplicas(List.of(state)), "unequal replicas");
    assertEquals(41, world.synchronizeState(step, List.of(state)), "the newest step");
    assertArrayEquals(numbers(7, COUNT), read(state), "the state");
    world.checkReplicas(List.of(state));
  }
}
