package io.ccl.testkit.world;

import static io.ccl.testkit.world.Numbers.allocate;
import static io.ccl.testkit.world.Numbers.number;
import static io.ccl.testkit.world.Numbers.numbers;
import static io.ccl.testkit.world.Numbers.read;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.testkit.harness.Rule;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The rules for records, offsets, scans out of place and subgroups. */
public final class LayoutRules {
  private static final int GAP = -7;

  /** Composes affine maps, each a record of three integers, which does not commute. */
  private static final ReduceOp COMPOSE =
      ReduceOp.ofRecords(
          "compose",
          int[].class,
          3,
          (left, right, length) -> {
            for (int i = 0; i < length; i += 3) {
              left[i + 1] = left[i + 1] * right[i] + right[i + 1];
              left[i] *= right[i];
              left[i + 2] += right[i + 2];
            }
          });

  private LayoutRules() {}

  public static List<Rule> all() {
    return List.of(
        onEachSize("C14", "An operator on records never sees part of one", LayoutRules::records),
        onEachSize("C15", "Blocks may lie at any offsets", LayoutRules::offsets),
        onEachSize("C16", "A scan may be out of place", LayoutRules::scans),
        onEachSize("C17", "A subgroup is made by its members alone", LayoutRules::subgroup));
  }

  private static Rule onEachSize(String id, String title, Consumer<Communicator> body) {
    return new Rule(
        id,
        title,
        runner -> {
          for (int size : IntStream.of(1, 2, 5).map(n -> runner.ranks(1, n)).distinct().toArray()) {
            runner.openRanks().world(size).each(body);
          }
        });
  }

  private static void records(Communicator world) {
    int rank = world.rank();
    int size = world.size();
    for (int records : new int[] {1, 20_011}) {
      int block = 3 * records;
      int count = block * size;
      try (DeviceBuffer<Integer> in = allocate(world, maps(rank, count));
          DeviceBuffer<Integer> out = world.allocate(DataType.INT32, count)) {
        int[] all = composed(size, count);
        world.allReduce(in, out, COMPOSE);
        assertArrayEquals(all, read(out), "allReduce");
        world.scan(in, out, COMPOSE);
        assertArrayEquals(composed(rank + 1, count), read(out), "scan");
        world.exclusiveScan(in, out, COMPOSE);
        assertArrayEquals(composed(Math.max(1, rank), count), read(out), "exclusiveScan");
        world.reduceScatter(in, out.slice(0, block), COMPOSE);
        assertArrayEquals(
            Arrays.copyOfRange(all, rank * block, (rank + 1) * block),
            read(out.slice(0, block)),
            "reduceScatter");
        world.async().reduce(in, COMPOSE, size - 1).await();
        assertArrayEquals(rank == size - 1 ? all : maps(rank, count), read(in), "reduce");
      }
    }
  }

  /** The factors are odd, so that no product wraps to zero. */
  private static int[] maps(int rank, int count) {
    return IntStream.range(0, count).map(i -> 2 * number(rank, i) + 1).toArray();
  }

  /** Applies the first ranks' maps to 0 and to 1, which gives the composed map. */
  private static int[] composed(int ranks, int count) {
    int[] atZero = new int[count];
    int[] atOne = new int[count];
    Arrays.fill(atOne, 1);
    int[] result = new int[count];
    for (int rank = 0; rank < ranks; rank++) {
      int[] maps = maps(rank, count);
      for (int i = 0; i < count; i += 3) {
        atZero[i] = atZero[i] * maps[i] + maps[i + 1];
        atOne[i] = atOne[i] * maps[i] + maps[i + 1];
        result[i] = atOne[i] - atZero[i];
        result[i + 1] = atZero[i];
        result[i + 2] += maps[i + 2];
      }
    }
    return result;
  }

  private static void offsets(Communicator world) {
    int rank = world.rank();
    int size = world.size();
    for (int unit : new int[] {1, 30_000}) {
      // Blocks lie in reverse order, with gaps that differ by rank. Rank 1's is empty.
      int stride = 3 * unit + 1 + rank;
      long[] offsets =
          IntStream.range(0, size).mapToLong(r -> (size - 1L - r) * stride + 1).toArray();
      long[] counts = IntStream.range(0, size).mapToLong(r -> (r + 2L) % 3 * unit).toArray();
      int[] gaps = new int[size * stride];
      Arrays.fill(gaps, GAP);
      int[] gathered = gaps.clone();
      int[] exchanged = gaps.clone();
      long[] ownCount = new long[size];
      for (int r = 0; r < size; r++) {
        System.arraycopy(
            numbers(r, (int) counts[r]), 0, gathered, (int) offsets[r], (int) counts[r]);
        System.arraycopy(
            numbers(rank, (int) counts[rank]), 0, exchanged, (int) offsets[r], (int) counts[rank]);
        ownCount[r] = counts[rank];
      }
      int root = size - 1;
      try (DeviceBuffer<Integer> own = allocate(world, numbers(rank, (int) counts[rank]));
          DeviceBuffer<Integer> whole = allocate(world, gaps);
          DeviceBuffer<Integer> other = allocate(world, gaps)) {
        world.gather(own, whole, counts, offsets, root);
        assertArrayEquals(rank == root ? gathered : gaps, read(whole), "gather");
        own.write(new int[(int) own.count()]);
        world.async().scatter(whole, own, counts, offsets, root).await();
        assertArrayEquals(numbers(rank, (int) counts[rank]), read(own), "scatter");
        DeviceBuffer<Integer> inPlace = whole.slice(offsets[rank], counts[rank]);
        inPlace.write(read(own));
        world.allGather(rank % 2 == 0 ? own : inPlace, whole, counts, offsets);
        assertArrayEquals(gathered, read(whole), "allGather");
        world.allToAll(whole, counts, offsets, other, ownCount, offsets);
        assertArrayEquals(exchanged, read(other), "allToAll");
      }
    }
  }

  private static void scans(Communicator world) {
    int rank = world.rank();
    for (int count : new int[] {0, 3, 70_001}) {
      try (DeviceBuffer<Integer> in = allocate(world, numbers(rank, count));
          DeviceBuffer<Integer> out = world.allocate(DataType.INT32, count)) {
        world.scan(in, out, ReduceOp.SUM);
        assertArrayEquals(sums(rank + 1, count), read(out), "scan");
        assertArrayEquals(numbers(rank, count), read(in), "the input");
        // Odd ranks scan in place meanwhile.
        DeviceBuffer<Integer> result = rank % 2 == 0 ? out : in;
        world.async().exclusiveScan(in, result, ReduceOp.SUM).await();
        assertArrayEquals(sums(rank, count), read(result), "exclusiveScan");
      }
    }
  }

  private static int[] sums(int ranks, int count) {
    return IntStream.range(0, count)
        .map(i -> IntStream.range(0, ranks).map(rank -> number(rank, i)).sum())
        .toArray();
  }

  private static void subgroup(Communicator world) {
    List<Integer> members =
        IntStream.range(0, world.size()).filter(rank -> rank != 1).boxed().toList().reversed();
    // Rank 1 waits for a message that a member sends only after it has used both subgroups.
    if (world.rank() == 1) {
      world.receive(DeviceBuffer.wrap(new int[0]), 0, 1);
      return;
    }
    try (Communicator first = world.subgroup(members);
        Communicator second = world.subgroup(members)) {
      for (Communicator group : List.of(second, first)) {
        int[] all = new int[members.size()];
        group.allGather(DeviceBuffer.wrap(new int[] {world.rank()}), DeviceBuffer.wrap(all));
        assertEquals(members, Arrays.stream(all).boxed().toList(), "the members, in order");
      }
    }
    if (world.rank() == 0 && world.size() > 1) {
      world.send(DeviceBuffer.wrap(new int[0]), 1, 1);
    }
  }
}
