package io.ccl.runtime.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class IntervalTreeTest {
  private record Held(long start, long end, IntervalTree.Node node) {}

  @Test
  void agreesWithAListOfRanges() {
    Random random = new Random(1);
    IntervalTree tree = new IntervalTree();
    List<Held> held = new ArrayList<>();
    int overlaps = 0;
    for (int step = 0; step < 20_000; step++) {
      long start = random.nextInt(5_000);
      long end = start + 1 + random.nextInt(random.nextInt(50) == 0 ? 500 : 8);
      boolean expected = held.stream().anyMatch(each -> each.start < end && start < each.end);
      assertEquals(expected, tree.overlaps(start, end), "step " + step);
      overlaps += expected ? 1 : 0;
      if (random.nextInt(400) < held.size()) {
        tree.remove(held.remove(random.nextInt(held.size())).node);
      } else {
        Reservation owner = new Reservation(() -> {});
        held.add(new Held(start, end, new IntervalTree.Node(start, end, step, owner)));
        tree.add(held.getLast().node);
      }
    }
    assertTrue(overlaps > 2_000 && overlaps < 18_000, "both answers must be common: " + overlaps);
    held.forEach(each -> tree.remove(each.node));
    assertTrue(tree.isEmpty());
  }
}
