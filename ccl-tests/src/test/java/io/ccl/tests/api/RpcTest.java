package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.run;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.Rpc;
import io.ccl.RpcException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class RpcTest {
  private static final Duration LONG = ThreadRanks.DEADLINE;
  private static final byte[] NOTHING = {};

  private static byte[] bytes(int seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  @Test
  void aServerWaitsInCloseForAsLongAsItsCommunicatorAllows() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(1)).build(),
        world -> {
          world.removeTimeout();
          try (Rpc rpc = Rpc.open(world, Map.of("echo", (_, request) -> request))) {
            if (world.rank() == 0) {
              ThreadRanks.pause(2000);
              assertEquals(3, rpc.call(1, "echo", new byte[3], LONG).join().length);
            }
          }
        });
  }

  @Test
  void manyCallsAreInFlightAtOnceBesideCollectives() {
    run(
        3,
        world -> {
          Rpc.Handler stamp =
              (caller, request) -> {
                byte[] reply = Arrays.copyOf(request, request.length + 1);
                reply[request.length] = (byte) (10 * caller + world.rank());
                return reply;
              };
          try (Rpc rpc = Rpc.open(world, Map.of("stamp \u00e9", stamp))) {
            List<CompletableFuture<byte[]>> replies = new ArrayList<>();
            for (int i = 0; i < 150; i++) {
              byte[] request = bytes(i + world.rank(), i % 25 == 1 ? 200_000 : i);
              replies.add(rpc.call(i % 3, "stamp \u00e9", request, LONG));
              Arrays.fill(request, (byte) 0);
            }
            assertEquals(3, world.allReduce(world.rank(), ReduceOp.SUM));
            for (int i = 0; i < replies.size(); i++) {
              int length = i % 25 == 1 ? 200_000 : i;
              byte[] expected = Arrays.copyOf(bytes(i + world.rank(), length), length + 1);
              expected[length] = (byte) (10 * world.rank() + i % 3);
              assertArrayEquals(expected, replies.get(i).join());
            }
          }
        });
  }

  @Test
  void eachKindOfFailureReachesTheCallerAndTheRestGoesOn() {
    CountDownLatch release = new CountDownLatch(1);
    Map<String, Rpc.Handler> handlers =
        Map.of(
            "echo", (_, request) -> request,
            "throw",
                (_, _) -> {
                  throw new IOException("disk\nfull");
                },
            "block",
                (_, request) -> {
                  release.await();
                  return request;
                });
    run(
        2,
        world -> {
          try (Rpc rpc = Rpc.open(world, world.rank() == 1 ? handlers : Map.of())) {
            if (world.rank() == 1) {
              return;
            }
            fails(
                rpc.call(1, "ecko", NOTHING, LONG),
                RpcException.Reason.UNKNOWN_NAME,
                "\"ecko\"",
                "[block, echo, throw]");
            fails(
                rpc.call(1, "throw", NOTHING, LONG),
                RpcException.Reason.HANDLER_FAILED,
                "IOException: disk?full");
            fails(
                rpc.call(1, "block", NOTHING, Duration.ofMillis(50)),
                RpcException.Reason.DEADLINE_EXCEEDED,
                "50 ms");
            List<CompletableFuture<byte[]>> flood = new ArrayList<>();
            while (flood.size() < Rpc.MAX_HANDLERS) {
              flood.add(rpc.call(1, "block", NOTHING, LONG));
            }
            fails(flood.getLast(), RpcException.Reason.OVERLOADED, "256");
            release.countDown();
            flood.getFirst().join();
            until(() -> flood.stream().allMatch(CompletableFuture::isDone));
            assertThrows(IllegalArgumentException.class, () -> rpc.call(2, "echo", NOTHING, LONG));
            assertThrows(
                IllegalArgumentException.class, () -> rpc.call(1, "x".repeat(128), NOTHING, LONG));
            assertThrows(
                IllegalArgumentException.class, () -> rpc.call(1, "echo", NOTHING, Duration.ZERO));
            assertArrayEquals(bytes(1, 9), rpc.call(1, "echo", bytes(1, 9), LONG).join());
          }
        });
  }

  @Test
  void aHandlerMayCallBack() {
    run(
        2,
        world -> {
          CompletableFuture<Rpc> self = new CompletableFuture<>();
          Rpc.Handler countDown =
              (caller, request) ->
                  request.length == 0
                      ? new byte[] {(byte) world.rank()}
                      : self.join().call(caller, "down", new byte[request.length - 1], LONG).join();
          try (Rpc rpc = Rpc.open(world, Map.of("down", countDown))) {
            self.complete(rpc);
            assertArrayEquals(
                new byte[] {(byte) world.rank()},
                rpc.call(1 - world.rank(), "down", new byte[5], LONG).join());
          }
        });
  }

  @Test
  void aLostRankFailsTheCallsInFlight() {
    CountDownLatch called = new CountDownLatch(1);
    CountDownLatch over = new CountDownLatch(1);
    Rpc.Handler hang =
        (_, request) -> {
          called.countDown();
          over.await();
          return request;
        };
    assertThrows(
        ArithmeticException.class,
        () ->
            run(
                2,
                world -> {
                  Rpc rpc = Rpc.open(world, Map.of("hang", hang));
                  if (world.rank() == 1) {
                    until(() -> called.getCount() == 0);
                    throw new ArithmeticException();
                  }
                  try (rpc) {
                    CompletableFuture<byte[]> reply = rpc.call(1, "hang", NOTHING, LONG);
                    if (assertThrows(CompletionException.class, reply::join).getCause()
                        instanceof PeerFailedException) {
                      over.countDown();
                    }
                  }
                }));
    assertEquals(0, over.getCount(), "the call failed with a PeerFailedException");
  }

  private static void fails(
      CompletableFuture<byte[]> call, RpcException.Reason reason, String... mentioned) {
    RpcException failure =
        assertInstanceOf(
            RpcException.class, assertThrows(CompletionException.class, call::join).getCause());
    assertEquals(reason, failure.reason());
    assertMentions(failure, mentioned);
  }
}
