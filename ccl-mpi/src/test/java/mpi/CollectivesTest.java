package mpi;

import static mpi.Ranks.assertFails;
import static mpi.Ranks.next;
import static mpi.Ranks.numbers;
import static mpi.Ranks.previous;
import static mpi.Ranks.rank;
import static mpi.Ranks.world;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnFourRanks.class)
class CollectivesTest {
  private static final int[] COUNTS = {2, 0, 3, 1};
  private static final int[] DISPLACEMENTS = {7, 0, 1, 5};
  private static final int ROOT = 2;

  /** Each item is one int, and the layout decides whether the call can use the buffer itself. */
  private record Items(Datatype type, int stride) {
    IntBuffer spread(int... items) {
      int[] array = new int[items.length * stride];
      Arrays.setAll(array, i -> i % stride == 0 ? items[i / stride] : -7);
      return IntBuffer.wrap(array);
    }

    IntBuffer empty(int count) {
      return spread(new int[count]);
    }
  }

  private static void inEveryForm(BiConsumer<Items, Boolean> check) {
    for (Items items :
        List.of(new Items(MPI.INT, 1), new Items(Datatype.createResized(MPI.INT, 0, 8), 2))) {
      check.accept(items, true);
      check.accept(items, false);
    }
  }

  private static void call(boolean blocking, Runnable run, Supplier<Request> start) {
    if (blocking) {
      run.run();
    } else {
      start.get().waitFor();
    }
  }

  private static int[] concatenated(IntFunction<int[]> block) {
    return IntStream.range(0, 4).flatMap(rank -> Arrays.stream(block.apply(rank))).toArray();
  }

  private static int[] displaced(IntFunction<int[]> block) {
    int[] all = new int[10];
    for (int rank = 0; rank < 4; rank++) {
      System.arraycopy(block.apply(rank), 0, all, DISPLACEMENTS[rank], COUNTS[rank]);
    }
    return all;
  }

  private static int[] sums(int ranks, int from, int to) {
    return IntStream.range(from, to)
        .map(i -> IntStream.range(0, ranks).map(rank -> numbers(rank, to)[i]).sum())
        .toArray();
  }

  @Test
  void equalBlocksMove() {
    inEveryForm(
        (items, blocking) -> {
          Datatype type = items.type;
          IntBuffer mine = items.spread(numbers(rank(), 2));
          IntBuffer all = items.spread(concatenated(rank -> numbers(rank, 2)));
          IntBuffer gathered = rank() == ROOT ? items.empty(8) : null;
          call(
              blocking,
              () -> world().gather(mine, 2, type, gathered, 2, type, ROOT),
              () -> world().iGather(mine, 2, type, gathered, 2, type, ROOT));
          assertEquals(rank() == ROOT ? all : null, gathered);
          IntBuffer back = IntBuffer.allocate(2);
          call(
              blocking,
              () -> world().scatter(gathered, 2, type, back, 2, MPI.INT, ROOT),
              () -> world().iScatter(gathered, 2, type, back, 2, MPI.INT, ROOT));
          assertArrayEquals(numbers(rank(), 2), back.array());
          IntBuffer inPlace =
              items.spread(concatenated(rank -> rank == rank() ? numbers(rank, 2) : new int[2]));
          call(
              blocking,
              () -> world().allGather(inPlace, 2, type),
              () -> world().iAllGather(inPlace, 2, type));
          assertEquals(all, inPlace);
          IntBuffer row = items.spread(numbers(rank(), 4));
          IntBuffer column = items.empty(4);
          call(
              blocking,
              () -> world().allToAll(row, 1, type, column, 1, type),
              () -> world().iAllToAll(row, 1, type, column, 1, type));
          assertEquals(
              items.spread(concatenated(rank -> new int[] {numbers(rank, 4)[rank()]})), column);
          call(
              blocking,
              () -> world().bcast(mine, 2, type, ROOT),
              () -> world().iBcast(mine, 2, type, ROOT));
          assertEquals(items.spread(numbers(ROOT, 2)), mine);
        });
  }

  @Test
  void displacedBlocksMoveAndGapsAreKept() {
    inEveryForm(
        (items, blocking) -> {
          Datatype type = items.type;
          int count = COUNTS[rank()];
          IntBuffer mine = items.spread(numbers(rank(), count));
          IntBuffer all = items.spread(displaced(rank -> numbers(rank, 3)));
          IntBuffer gathered = items.empty(10);
          call(
              blocking,
              () -> world().gatherv(mine, count, type, gathered, COUNTS, DISPLACEMENTS, type, ROOT),
              () ->
                  world().iGatherv(mine, count, type, gathered, COUNTS, DISPLACEMENTS, type, ROOT));
          assertEquals(rank() == ROOT ? all : items.empty(10), gathered);
          IntBuffer back = items.empty(count);
          call(
              blocking,
              () ->
                  world().scatterv(gathered, COUNTS, DISPLACEMENTS, type, back, count, type, ROOT),
              () ->
                  world()
                      .iScatterv(gathered, COUNTS, DISPLACEMENTS, type, back, count, type, ROOT));
          assertEquals(mine, back);
          IntBuffer inPlace =
              items.spread(displaced(rank -> rank == rank() ? numbers(rank, 3) : new int[3]));
          call(
              blocking,
              () -> world().allGatherv(inPlace, COUNTS, DISPLACEMENTS, type),
              () -> world().iAllGatherv(inPlace, COUNTS, DISPLACEMENTS, type));
          assertEquals(all, inPlace);
          int[] same = {count, count, count, count};
          int[] starts = {3, 2, 1, 0};
          IntBuffer row = items.spread(numbers(rank(), 6));
          IntBuffer column = items.empty(10);
          call(
              blocking,
              () -> world().allToAllv(row, same, starts, type, column, COUNTS, DISPLACEMENTS, type),
              () ->
                  world().iAllToAllv(row, same, starts, type, column, COUNTS, DISPLACEMENTS, type));
          assertEquals(
              items.spread(displaced(rank -> Arrays.copyOfRange(numbers(rank, 6), 3 - rank(), 6))),
              column);
        });
  }

  @Test
  void reductionsAndScansWorkInPlace() {
    inEveryForm(
        (items, blocking) -> {
          Datatype type = items.type;
          Supplier<IntBuffer> input = () -> items.spread(numbers(rank(), 8));
          IntBuffer total = input.get();
          call(
              blocking,
              () -> world().allReduce(total, 8, type, MPI.SUM),
              () -> world().iAllReduce(total, 8, type, MPI.SUM));
          assertEquals(items.spread(sums(4, 0, 8)), total);
          IntBuffer atRoot = input.get();
          call(
              blocking,
              () -> world().reduce(atRoot, 8, type, MPI.SUM, ROOT),
              () -> world().iReduce(atRoot, 8, type, MPI.SUM, ROOT));
          assertEquals(rank() == ROOT ? total : input.get(), atRoot);
          IntBuffer prefix = input.get();
          call(
              blocking,
              () -> world().scan(prefix, 8, type, MPI.SUM),
              () -> world().iScan(prefix, 8, type, MPI.SUM));
          assertEquals(items.spread(sums(rank() + 1, 0, 8)), prefix);
          IntBuffer before = input.get();
          call(
              blocking,
              () -> world().exScan(before, 8, type, MPI.SUM),
              () -> world().iExScan(before, 8, type, MPI.SUM));
          assertEquals(rank() == 0 ? input.get() : items.spread(sums(rank(), 0, 8)), before);
          IntBuffer even = input.get();
          call(
              blocking,
              () -> world().reduceScatterBlock(even, 2, type, MPI.SUM),
              () -> world().iReduceScatterBlock(even, 2, type, MPI.SUM));
          assertEquals(
              items.spread(sums(4, 2 * rank(), 2 * rank() + 2)), even.slice(0, 2 * items.stride));
          IntBuffer uneven = input.get();
          call(
              blocking,
              () -> world().reduceScatter(uneven, COUNTS, type, MPI.SUM),
              () -> world().iReduceScatter(uneven, COUNTS, type, MPI.SUM));
          int start = Arrays.stream(COUNTS, 0, rank()).sum();
          assertEquals(
              items.spread(sums(4, start, start + COUNTS[rank()])),
              uneven.slice(0, COUNTS[rank()] * items.stride));
        });
  }

  @Test
  void mpiJavaOffsetsMayMakeBuffersOverlap() {
    int[] data = numbers(rank(), 6);
    world().Allreduce(data, 0, data, 2, 4, MPI.INT, MPI.SUM);
    assertArrayEquals(sums(4, 0, 4), Arrays.copyOfRange(data, 2, 6));
    int[] ranks = {-1, rank(), 0, 0, 0};
    world().Allgather(ranks, 1, 1, MPI.INT, ranks, 1, 1, MPI.INT);
    assertArrayEquals(new int[] {-1, 0, 1, 2, 3}, ranks);
  }

  @Test
  void predefinedOperatorsCoverBooleansCharsComplexNumbersAndPairs() {
    boolean[] flags = {true, rank() == 1, rank() > 1};
    boolean[] result = new boolean[3];
    world().allReduce(flags, result, 3, MPI.BOOLEAN, MPI.LAND);
    assertArrayEquals(new boolean[] {true, false, false}, result);
    world().allReduce(flags, result, 3, MPI.BOOLEAN, MPI.LXOR);
    assertArrayEquals(new boolean[] {false, true, false}, result);
    char[] letter = {(char) (0x7ffe + rank())};
    world().allReduce(letter, 1, MPI.CHAR, MPI.MAX);
    assertEquals(0x8001, letter[0]);
    double[] complex = {1, rank()};
    world().allReduce(complex, 1, MPI.DOUBLE_COMPLEX, MPI.PROD);
    assertArrayEquals(new double[] {-10, 0}, complex); // (1 + i)(1 + 2i)(1 + 3i)
    int count = 5000;
    ByteBuffer pairs = MPI.newByteBuffer(16 * count);
    for (int i = 0; i < count; i++) {
      DoubleInt.Data pair = MPI.doubleInt.getData(pairs, i);
      pair.putValue((rank() + i) % 4 < 2 ? 0 : 1);
      pair.putIndex(rank());
    }
    world().allReduce(pairs, count, MPI.DOUBLE_INT, MPI.MAXLOC);
    for (int i = 0; i < count; i++) {
      assertEquals(1, pairs.getDouble(16 * i));
      assertEquals(new int[] {2, 1, 0, 0}[i % 4], pairs.getInt(16 * i + 8));
    }
    float[] twos = {rank() == 3 ? Float.NaN : rank(), rank()};
    world().allReduce(twos, 1, MPI.FLOAT2, MPI.MINLOC);
    assertArrayEquals(new float[] {Float.NaN, 3}, twos);
  }

  /** Composes the maps x -> ax + b, which do not commute; a is first in an item, and b last. */
  private static void compose(int[] first, int[] second, int count, int extent) {
    for (int a = 0, b = extent - 1; a < count * extent; a += extent, b += extent) {
      second[b] += second[a] * first[b];
      second[a] *= first[a];
    }
  }

  @Test
  void aUserOperatorGetsWholeItemsInRankOrder() {
    UserFunction openMpi =
        new UserFunction() {
          @Override
          public void call(Object in, Object inOut, int count, Datatype type) {
            compose((int[]) in, (int[]) inOut, count, type.getExtent());
          }
        };
    User_function mpiJava =
        new User_function() {
          @Override
          public void Call(
              Object in, int inOffset, Object inOut, int offset, int count, Datatype type) {
            compose((int[]) in, (int[]) inOut, count, type.Extent());
          }
        };
    int count = 5001;
    for (int extent = 2; extent <= 3; extent++) {
      Datatype type = Datatype.createVector(2, 1, extent - 1, MPI.INT);
      int[] expected = numbers(0, count * extent);
      for (int rank = 1; rank <= rank(); rank++) {
        int[] next = numbers(rank, count * extent);
        compose(expected, next, count, extent);
        expected = next;
      }
      for (Op op : List.of(new Op(openMpi, false), new Op(mpiJava, false))) {
        int[] data = numbers(rank(), count * extent);
        world().scan(data, count, type, op);
        assertArrayEquals(expected, data);
      }
    }
    int[] inOut = {5, 7};
    Comm.reduceLocal(new int[] {2, 3}, inOut, 1, MPI.INT2, new Op(mpiJava, false));
    assertArrayEquals(new int[] {10, 22}, inOut);
  }

  @Test
  void neighbourMessagesAreHiddenFromWildcards() {
    CartComm ring = world().createCart(new int[] {4, 1}, new boolean[] {false, true}, false);
    Request wildcard = ring.iRecv(new int[1], 1, MPI.INT, MPI.ANY_SOURCE, MPI.ANY_TAG);
    int[] room = new int[4];
    ring.neighborAllToAll(numbers(rank(), 4), 1, MPI.INT, room, 1, MPI.INT);
    int[] expected = {
      rank() == 0 ? 0 : numbers(previous(), 4)[1],
      rank() == 3 ? 0 : numbers(next(), 4)[0],
      numbers(rank(), 4)[3],
      numbers(rank(), 4)[2]
    };
    assertArrayEquals(expected, room);
    wildcard.cancel();
    assertTrue(wildcard.waitStatus().isCancelled());
    GraphComm graph =
        world()
            .createDistGraph(
                new int[] {next()},
                new int[] {1},
                new int[] {rank()},
                new int[] {10 + rank()},
                MPI.INFO_NULL,
                false);
    assertEquals(10 + previous(), graph.getDistGraphNeighbors().getDestinationWeight(0));
    IntBuffer from = IntBuffer.allocate(3);
    graph
        .iNeighborAllGatherv(
            IntBuffer.wrap(new int[] {rank()}),
            1,
            MPI.INT,
            from,
            new int[] {1},
            new int[] {2},
            MPI.INT)
        .waitFor();
    assertArrayEquals(new int[] {0, 0, next()}, from.array());
    assertFails(
        MPI.ERR_TOPOLOGY,
        "no topology",
        () -> world().neighborAllGather(room, 1, MPI.INT, room, 1, MPI.INT));
  }

  @Test
  void communicatorsFollowTheirGroups() {
    Group chosen = world().getGroup().incl(new int[] {3, 0, 2});
    Intracomm created = world().create(chosen);
    assertEquals(rank() == 1, created.isNull());
    if (rank() != 1) {
      int key = Comm.createKeyval();
      created.setAttr(key, chosen);
      Intracomm alone = world().createGroup(chosen, 0);
      assertEquals(MPI.CONGRUENT, Comm.compare(created, alone));
      int[] members = new int[3];
      alone.allGather(new int[] {rank()}, 1, MPI.INT, members, 1, MPI.INT);
      assertArrayEquals(new int[] {3, 0, 2}, members);
      assertSame(chosen, created.iDup().getAttr(key));
    }
    assertEquals(
        MPI.SIMILAR,
        Comm.compare(world(), world().splitType(Comm.TYPE_SHARED, -rank(), MPI.INFO_NULL)));
    assertNull(world().Split(MPI.UNDEFINED, 0));
    assertArrayEquals(
        new int[] {rank()},
        Group.translateRanks(MPI.COMM_SELF.getGroup(), new int[] {0}, world().getGroup()));
  }
}
