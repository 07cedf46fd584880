package io.ccl.testkit.world;

import static io.ccl.ReduceOp.SUM;
import static io.ccl.testkit.world.FailureScenarios.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.Request;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.ThreadWorld;
import io.ccl.testkit.wrappers.Wrappers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The rules for calls that cannot finish. */
public final class AbortRules {
  private static final int COUNT = 100_000;

  private AbortRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("F5", "A timeout names the ranks that were missing", AbortRules::timeout),
        new Rule(
            "F6", "An abort reaches every rank with its reason, and is final", AbortRules::abort),
        new Rule(
            "F7",
            "A close or an interrupt from another thread ends a call",
            AbortRules::closeOrInterrupt),
        new Rule("F8", "A buffer cannot be freed during a call", AbortRules::freeDuringCall),
        new Rule(
            "F9", "A fault of one rank's transport fails all ranks", AbortRules::transportFault));
  }

  private static void timeout(RuleRunner runner) {
    FailureScenarios.withShortTimeout(
        runner,
        2,
        world ->
            world.onOneThread(
                () -> {
                  CclTimeoutException thrown =
                      assertThrows(
                          CclTimeoutException.class,
                          () -> world.rank(0).allReduce(new int[COUNT], SUM));
                  assertEquals(List.of(1), thrown.missingRanks(), "the missing ranks");
                }));
  }

  private static void abort(RuleRunner runner) {
    inNewWorld(
        runner,
        3,
        world ->
            world.onOneThread(
                () -> {
                  int last = world.size() - 1;
                  List<BlockedCall> calls =
                      IntStream.range(0, last)
                          .mapToObj(rank -> new BlockedCall(runner, world.rank(rank)))
                          .toList();
                  world.rank(last).abort("out of biscuits");
                  for (BlockedCall call : calls) {
                    PeerFailedException thrown =
                        assertInstanceOf(PeerFailedException.class, call.failure());
                    assertEquals(last, thrown.rank(), "the rank that is blamed");
                    assertMentions(thrown, "out of biscuits");
                    call.assertLeavesItsBufferAlone();
                  }
                  for (int rank = 0; rank <= last; rank++) {
                    assertThrows(
                        CclException.class, world.rank(rank)::barrier, "a call after the abort");
                  }
                }));
  }

  private static void closeOrInterrupt(RuleRunner runner) {
    List<BiConsumer<Communicator, Thread>> disruptions =
        List.of((communicator, _) -> communicator.close(), (_, caller) -> caller.interrupt());
    for (BiConsumer<Communicator, Thread> disruption : disruptions) {
      inNewWorld(
          runner,
          2,
          world ->
              world.onOneThread(
                  () -> {
                    BlockedCall call = new BlockedCall(runner, world.rank(0));
                    disruption.accept(world.rank(0), call.thread);
                    assertInstanceOf(CclException.class, call.failure(), "what the call threw");
                    PeerFailedException thrown =
                        assertThrows(
                            PeerFailedException.class,
                            () -> {
                              world.rank(1).allReduce(new int[COUNT], SUM);
                              world.rank(1).barrier();
                            });
                    assertEquals(0, thrown.rank(), "the rank that is blamed");
                    world.rank(0).close();
                    world.rank(0).close();
                  }));
    }
  }

  private static void freeDuringCall(RuleRunner runner) {
    ThreadWorld world = runner.openRanks().world(runner.ranks(2, 2));
    world.onOneThread(
        () -> {
          int[] values = IntStream.range(0, COUNT).toArray();
          BlockedCall call = new BlockedCall(runner, world.rank(0));
          assertThrows(
              IllegalStateException.class,
              call.data::close,
              "closing the buffer of a blocking call");
          Request request = world.rank(1).async().allReduce(values, SUM);
          call.awaitEnd();
          request.await();
          assertArrayEquals(values, call.read(), "the result of the call that went on");
          request = world.rank(0).async().allReduce(call.data, SUM);
          assertThrows(
              IllegalStateException.class,
              call.data::close,
              "closing the buffer of a pending call");
          world.rank(1).allReduce(new int[COUNT], SUM);
          request.await();
          assertArrayEquals(
              IntStream.range(0, COUNT).toArray(), call.read(), "the result of the pending call");
          call.data.close();
          assertThrows(
              IllegalStateException.class,
              () -> world.rank(0).allReduce(call.data, SUM),
              "a closed buffer");
        });
  }

  private static void transportFault(RuleRunner runner) {
    int ranks = runner.ranks(2, 3);
    CclOptions options =
        runner
            .openRanks()
            .options()
            .backend(Wrappers.failing(runner.underTest().backend(), 1, 20_000))
            .build();
    runner
        .openRanks()
        .inNewWorld(
            ranks,
            options,
            world ->
                world.each(
                    each -> {
                      CclException thrown =
                          assertThrows(CclException.class, () -> keepCommunicating(each));
                      assertMentions(thrown, "injected fault");
                      if (each.rank() != 1) {
                        assertEquals(
                            1,
                            assertInstanceOf(PeerFailedException.class, thrown).rank(),
                            "the rank that is blamed");
                      }
                    }));
  }

  /** Mixes in messages, which use the transport even if collectives run natively. */
  private static void keepCommunicating(Communicator world) {
    int next = (world.rank() + 1) % world.size();
    int previous = (world.rank() + world.size() - 1) % world.size();
    for (int i = 0; i < 1000; i++) {
      world.allReduce(new int[1000], SUM);
      world.sendReceive(
          DeviceBuffer.wrap(new int[100]), next, DeviceBuffer.wrap(new int[100]), previous, 1);
    }
  }

  private static void inNewWorld(RuleRunner runner, int ranks, Consumer<ThreadWorld> body) {
    runner
        .openRanks()
        .inNewWorld(runner.ranks(2, ranks), runner.openRanks().options().build(), body);
  }

  /** An all-reduce of zeros, on a thread of its own, that is waiting for a peer. */
  private static final class BlockedCall {
    final DeviceBuffer<Integer> data;
    final Thread thread;
    private final FutureTask<Boolean> call;
    private final Duration waitLimit;

    BlockedCall(RuleRunner runner, Communicator world) {
      DeviceBuffer<Integer> buffer = world.allocate(DataType.INT32, COUNT);
      this.data = buffer;
      this.waitLimit = runner.underTest().waitLimit();
      this.call = new FutureTask<>(() -> world.allReduce(buffer, SUM), true);
      this.thread = Thread.ofPlatform().daemon().name("testkit-blocked").start(call);
      // A wait spins only briefly, and then parks for a limited time.
      Polling.until(
          waitLimit,
          () -> thread.getState() == Thread.State.TIMED_WAITING || call.isDone(),
          () -> "a call that waits for a peer has not parked");
      assertFalse(call.isDone(), "the call ended though a rank never made it");
    }

    void awaitEnd() {
      Polling.until(waitLimit, call::isDone, () -> "the call has not ended");
    }

    Throwable failure() {
      awaitEnd();
      assertEquals(Future.State.FAILED, call.state(), "the state of the call");
      return call.exceptionNow();
    }

    int[] read() {
      int[] values = new int[COUNT];
      data.read(values);
      return values;
    }

    void assertLeavesItsBufferAlone() {
      int[] mine = IntStream.range(0, COUNT).toArray();
      data.write(mine);
      Polling.repeatFor(
          Duration.ofMillis(10),
          () -> assertArrayEquals(mine, read(), "the buffer after the failure"));
    }
  }
}
