package io.ccl.cli.probe;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ProbeTest {
  @Test
  void everyPairMeetsOnceInAsManyRoundsAsHosts() {
    for (int hosts = 2; hosts < 20; hosts++) {
      Set<List<Integer>> met = new HashSet<>();
      for (int round = 0; round < hosts; round++) {
        for (int host = 0; host < hosts; host++) {
          int other = ProbeRank.partner(host, round, hosts);
          assertEquals(host, ProbeRank.partner(other, round, hosts));
          assertTrue(host == other || met.add(List.of(host, other)));
        }
      }
      assertEquals(hosts * (hosts - 1), met.size());
    }
  }

  @Test
  void aLinkThatIsSlowOneWayComesFirstAndIsMarked() {
    double[] micros = {0, 10, 11, 0, 0, 12, 0, 0, 0};
    double[] gigabits = {0, 10, 10, 10, 0, 10, 10, 1, 0};
    LinkMatrix matrix = new LinkMatrix(List.of("<a>", "b", "c"), micros, gigabits);
    List<String> lines = LinkReport.text(matrix).lines().toList();
    assertTrue(lines.get(1).matches("b +c +12.0 +1.00  SLOW: 10.0x.*"), lines.get(1));
    assertTrue(lines.contains("c     . @ \\") && lines.contains("b     . \\ ."), lines::toString);
    assertTrue(matrix.table().endsWith("b  c  12.00  1.0000\n"), matrix::table);
    assertFalse(LinkReport.html(matrix).contains("<a>"));
  }
}
