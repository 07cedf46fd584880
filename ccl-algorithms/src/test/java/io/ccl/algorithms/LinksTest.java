package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.internal.Explained;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinksTest {
  private static final String CLEAN = "ccl-links 1\nnode1 node2 12.5 9.4\nnode1 node3 13 0.9\n";
  private static final Shape LARGE =
      new Shape(
          Collective.ALL_REDUCE, DataType.FLOAT32, ReduceOp.SUM, 1 << 18, List.of(), 0, false);

  @Test
  void aTableAsPeopleSaveItReadsLikeTheCleanOne() {
    String typed =
        "\ufeffCCL_Links\t1 # probe\r\n\r\nNode3\u00a0node1  13.0 .9\r\n node1 node2 12.50 9.4 ";
    assertEquals(LinkTable.parse(CLEAN).fingerprint(), LinkTable.parse(typed).fingerprint());
    assertNotEquals(
        LinkTable.parse(CLEAN).fingerprint(),
        LinkTable.parse(CLEAN.replace("0.9", "9")).fingerprint());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "ccl-links 2|reads version 1", "ccl-links 1|has no rows",
            "ccl-links 1;a b 3|line 2 of the link table (CCL_LINKS_FILE): a row has 4",
        "ccl-links 1;a b 12,5 1|such as 12.5", "ccl-links 1;a b 1 0|the bandwidth takes",
            "ccl-links 1;a b 1 1;B A 1 1|line 3"
      })
  void aBadTableIsRefusedWithItsCause(String text, String cause) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> LinkTable.parse(text.replace(';', '\n')))
            .getMessage();
    assertTrue(message.contains(cause), message);
  }

  @Test
  void noRankUsesASlowLinkThatARingCanAvoid() {
    Set<List<Integer>> slow = Set.of(List.of(1, 2), List.of(0, 4), List.of(0, 7));
    Topology topology = topology(8, (a, b) -> slow.contains(List.of(a, b)));
    for (int rank = 0; rank < 8; rank++) {
      Plan plan = planner(rank, topology, "").plan(LARGE);
      int own = rank;
      Arrays.stream(plan.schedules()[0].rounds())
          .flatMap(round -> Arrays.stream(round.sends()))
          .forEach(
              send ->
                  assertFalse(
                      slow.contains(
                          List.of(Math.min(own, send.peer()), Math.max(own, send.peer())))));
    }
  }

  @Test
  void theModelOverrulesTheTableOnlyForASlowLinkAndNeverTheUser() {
    Topology uniform = topology(16, (_, _) -> false);
    Topology oneSlow = topology(16, (a, b) -> a == 0 && b == 8);
    assertEquals("recursive-halving", planner(0, uniform, "").explain(LARGE).algorithm());
    Explained explained = planner(0, oneSlow, "").explain(LARGE);
    assertEquals("ring", explained.algorithm());
    assertTrue(
        explained.reason().contains("cost model") && explained.reason().contains("120 of 120"),
        explained.reason());
    // A ring makes 30 hops of 64 KiB, at 1,250 bytes a microsecond.
    assertEquals(30 * (20 + 65536 / 1250.0), explained.micros().get("ring"), 1e-6);
    assertEquals("direct", planner(0, oneSlow, "direct").explain(LARGE).algorithm());
  }

  private static Planner planner(int rank, Topology topology, String forced) {
    return new Planner(rank, topology, Selection.of(forced, false, ""));
  }

  private static Topology topology(int size, BiPredicate<Integer, Integer> isSlow) {
    StringBuilder text = new StringBuilder("ccl-links 1\n");
    for (int a = 0; a < size; a++) {
      for (int b = a + 1; b < size; b++) {
        text.append("h" + a + " h" + b + (isSlow.test(a, b) ? " 20 0.5\n" : " 20 10\n"));
      }
    }
    List<Integer> hosts = IntStream.range(0, size).boxed().toList();
    Links links =
        LinkTable.parse(text.toString())
            .between(hosts, hosts.stream().map(host -> "h" + host).toList());
    return new Topology(hosts, false, true, false, links);
  }
}
