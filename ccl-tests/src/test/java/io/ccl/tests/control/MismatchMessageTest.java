package io.ccl.tests.control;

import static io.ccl.tests.control.MixedJob.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The exact message that every rank gets when calls differ, with {@code Ccl.run} and with {@code
 * Ccl.join}.
 */
class MismatchMessageTest {
  record Case(String message, Consumer<Communicator> call) {
    @Override
    public String toString() {
      return message;
    }
  }

  @TempDir Path directory;

  static Stream<Case> cases() {
    return Stream.of(
        counts(1000, 999),
        counts(0, 1),
        counts(1, 1 << 20),
        new Case(
            "call 2, allReduce: type is float32 on rank 0 but int32 on ranks 1-2",
            world -> {
              if (world.rank() == 0) {
                world.allReduce(new float[8], ReduceOp.SUM);
              } else {
                world.allReduce(new int[8], ReduceOp.SUM);
              }
            }),
        new Case(
            "call 2, allReduce: operator is SUM on ranks 0, 2 but MAX on rank 1",
            world -> world.allReduce(new int[8], world.rank() == 1 ? ReduceOp.MAX : ReduceOp.SUM)),
        new Case(
            "call 2, broadcast: root is 0 on rank 0 but 1 on rank 1, 2 on rank 2",
            world -> world.broadcast(new int[8], world.rank())),
        new Case(
            "call 2, broadcast: root is 1 on rank 0 but 2 on rank 1, 0 on rank 2",
            world -> world.broadcast(new int[8], (world.rank() + 1) % 3)),
        new Case(
            "call 2: operation is allReduce(8 int32, SUM) on ranks 0-1 but barrier() on rank 2",
            world -> {
              if (world.rank() == 2) {
                world.barrier();
              } else {
                world.allReduce(new int[8], ReduceOp.SUM);
              }
            }));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void theMessageGivesEachThreadRanksArgument(Case wrong) {
    MismatchException e =
        assertThrows(
            MismatchException.class,
            () ->
                Ccl.run(
                    3,
                    world -> {
                      world.barrier();
                      wrong.call().accept(world);
                    }));
    assertEquals(wrong.message(), e.getMessage());
  }

  @ParameterizedTest
  @MethodSource("cases")
  void joinedRanksAllGetTheSameMessage(Case wrong) throws Exception {
    MixedJob job = new MixedJob(directory, 3);
    List<Future<MismatchException>> ranks = new ArrayList<>();
    for (int rank = 0; rank < 3; rank++) {
      int own = rank;
      ranks.add(
          MixedJob.fork(
              () ->
                  assertThrows(
                      MismatchException.class,
                      () -> {
                        try (Communicator world = job.join(own)) {
                          world.barrier();
                          wrong.call().accept(world);
                        }
                      })));
    }
    for (Future<MismatchException> rank : ranks) {
      assertEquals(wrong.message(), rank.get().getMessage());
    }
  }

  @Test
  void oneCallFewerSaysWhatEachRankDid() {
    PeerFailedException e =
        assertThrows(
            PeerFailedException.class,
            () ->
                Ccl.run(
                    2,
                    world -> {
                      for (int call = 0; call < 3 + world.rank(); call++) {
                        world.barrier();
                      }
                    }));
    assertEquals(0, e.rank());
    assertSays("after call 3, barrier(), but rank 1 went on to call 4, barrier()", e);
  }

  private static Case counts(int onRankZero, int elsewhere) {
    return new Case(
        "call 2, allReduce: count is %d on rank 0 but %d on ranks 1-2"
            .formatted(onRankZero, elsewhere),
        world ->
            world.allReduce(new float[world.rank() == 0 ? onRankZero : elsewhere], ReduceOp.SUM));
  }
}
