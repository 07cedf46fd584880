package io.ccl.algorithms;

import static io.ccl.algorithms.schedule.Area.INPUT;
import static io.ccl.algorithms.schedule.Area.OUTPUT;
import static io.ccl.algorithms.schedule.Area.SCRATCH;
import static io.ccl.algorithms.schedule.Step.Kind.RECEIVE;
import static io.ccl.algorithms.schedule.Step.Kind.RECEIVE_REDUCE_LEFT;
import static io.ccl.algorithms.schedule.Step.Kind.RECEIVE_REDUCE_RIGHT;
import static io.ccl.algorithms.schedule.Step.Kind.SEND;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.spi.Collective;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Shows that the simulator catches each kind of wrong plan. */
class SimulatorTest {
  private static final Scenario PAIR = allReduce("one-shot", 2, DataType.INT32, false, 0);

  @Test
  void catchesRanksThatBothSendFirst() {
    assertCaught(
        "deadlock",
        PAIR,
        plan(round(send(1), null), round(null, step(RECEIVE_REDUCE_RIGHT, 1, OUTPUT, INPUT))),
        plan(round(send(0), null), round(null, step(RECEIVE_REDUCE_LEFT, 0, OUTPUT, INPUT))));
  }

  @Test
  void catchesRanksThatFoldInDifferentOrders() {
    assertCaught(
        "different orders", PAIR, swap(1, RECEIVE_REDUCE_RIGHT), swap(0, RECEIVE_REDUCE_RIGHT));
  }

  @Test
  void catchesAMissingContribution() {
    assertCaught("wrong ranks", PAIR, swap(1, RECEIVE), swap(0, RECEIVE));
  }

  @Test
  void catchesAContributionCountedTwice() {
    assertCaught(
        "twice",
        PAIR,
        plan(
            round(null, step(RECEIVE_REDUCE_RIGHT, 1, OUTPUT, INPUT)),
            round(step(SEND, 1, OUTPUT, OUTPUT), null)),
        plan(round(send(0), null), round(null, step(RECEIVE_REDUCE_LEFT, 0, OUTPUT, INPUT))));
  }

  @Test
  void catchesUndefinedScratchAndAWrittenInput() {
    Plan sound = swap(0, RECEIVE_REDUCE_LEFT);
    assertCaught(
        "undefined",
        PAIR,
        plan(round(send(1), step(RECEIVE_REDUCE_RIGHT, 1, OUTPUT, SCRATCH))),
        sound);
    assertCaught(
        "input is written", PAIR, plan(round(send(1), step(RECEIVE, 1, INPUT, INPUT))), sound);
  }

  @Test
  void catchesAnUndeclaredOverwrite() {
    Scenario inPlace = allReduce("one-shot", 2, DataType.INT32, false, -1);
    assertCaught(
        "overwritesSend", inPlace, swap(1, RECEIVE_REDUCE_RIGHT), swap(0, RECEIVE_REDUCE_LEFT));
  }

  @Test
  void catchesAnOrderOrARoundingThatThePromisesForbid() {
    Plan[] tree = allReduce("recursive-doubling", 4, DataType.FLOAT32, false, 0).plans();
    assertCaught("left fold", allReduce("", 4, DataType.FLOAT32, true, 0), tree);
    assertCaught("rounded", allReduce("", 4, DataType.BFLOAT16, false, 0), tree);
  }

  private static void assertCaught(String fault, Scenario scenario, Plan... plans) {
    String message =
        assertThrows(AssertionError.class, () -> Simulator.check(scenario, plans, false))
            .getMessage();
    assertTrue(message.contains(fault), message);
  }

  private static Scenario allReduce(
      String algorithm, int n, DataType<?> type, boolean reproducible, long inPlace) {
    return new Scenario(
        Collective.ALL_REDUCE,
        algorithm,
        reproducible,
        Layouts.oneHost(n),
        type,
        ReduceOp.SUM,
        1,
        List.of(),
        0,
        inPlace,
        1);
  }

  private static Plan swap(int peer, Step.Kind receive) {
    return plan(round(send(peer), step(receive, peer, OUTPUT, INPUT)));
  }

  private static Plan plan(Round... rounds) {
    return new Plan("test", 1, new Schedule[] {new Schedule(rounds, 1)}, new long[] {1});
  }

  private static Round round(Step send, Step receive) {
    return new Round(
        send == null ? new Step[0] : new Step[] {send},
        receive == null ? new Step[0] : new Step[] {receive},
        new Step[0],
        false);
  }

  private static Step send(int peer) {
    return step(SEND, peer, INPUT, INPUT);
  }

  private static Step step(Step.Kind kind, int peer, Area target, Area source) {
    return new Step(kind, peer, target, 0, source, 0, source, 0, 1, 0);
  }
}
