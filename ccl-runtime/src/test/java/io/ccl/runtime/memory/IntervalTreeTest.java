package io.ccl.runtime.memory;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class IntervalTreeTest {
  private record Held(int array, long start, long end, IntervalTree.Node node) {}

  @Test
  void agreesWithAListOfRanges() {
    Random random = new Random(1);
    IntervalTree tree = new IntervalTree();
    List<Held> held = new ArrayList<>();
    List<Buffer<Byte>> arrays =
        List.of(
            Buffer.wrap(DataType.INT8, MemorySegment.ofArray(new byte[6_000])),
            Buffer.wrap(DataType.INT8, MemorySegment.ofArray(new byte[6_000])));
    int overlaps = 0;
    for (int step = 0; step < 20_000; step++) {
      long start = random.nextInt(5_000);
      long end = start + 1 + random.nextInt(random.nextInt(50) == 0 ? 500 : 8);
      int array = random.nextInt(2);
      Buffer<Byte> range = arrays.get(array).slice(start, end - start);
      boolean expected =
          held.stream()
              .anyMatch(each -> each.array == array && each.start < end && start < each.end);
      assertEquals(expected, tree.overlaps(range), "step " + step);
      overlaps += expected ? 1 : 0;
      if (random.nextInt(400) < held.size()) {
        tree.remove(held.remove(random.nextInt(held.size())).node);
      } else {
        Reservation owner = new Reservation(new Reservations());
        held.add(new Held(array, start, end, new IntervalTree.Node(range, true, owner)));
        tree.add(held.getLast().node, step + 1);
      }
    }
    assertTrue(overlaps > 2_000 && overlaps < 18_000, "both answers must be common: " + overlaps);
    held.forEach(each -> tree.remove(each.node));
    assertTrue(tree.isEmpty());
  }
}
