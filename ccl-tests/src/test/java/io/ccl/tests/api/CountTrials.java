package io.ccl.tests.api;

import static io.ccl.tests.api.Draw.expect;
import static io.ccl.tests.api.Numbers.block;
import static io.ccl.tests.api.Numbers.offset;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Blocks;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;

/** Trials of the calls whose blocks differ in length. */
final class CountTrials {
  private CountTrials() {}

  static <T> void gathers(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    long[] counts = draw.counts();
    double[] all = draw.small(offset(counts, draw.size));
    double[] mine = block(all, counts, draw.rank);
    int root = draw.root();
    boolean isRoot = draw.rank == root;
    DeviceBuffer<T> in = draw.buffer(type, mine);

    DeviceBuffer<T> out = draw.output(type, all.length);
    DeviceBuffer<T> source = inPlaceAtTimes(draw, in, out, counts);
    draw.call(
        () -> world.allGather(source, out, counts),
        () -> world.async().allGather(source, out, counts));
    expect(all, out);

    DeviceBuffer<T> gathered = isRoot ? draw.output(type, all.length) : null;
    DeviceBuffer<T> part = isRoot ? inPlaceAtTimes(draw, in, gathered, counts) : in;
    long[] rootCounts = isRoot ? counts : null;
    draw.call(
        () -> world.gather(part, gathered, rootCounts, root),
        () -> world.async().gather(part, gathered, rootCounts, root));
    if (isRoot) {
      expect(all, gathered);
    }

    expectBlocks(
        all,
        counts,
        draw.result(() -> world.allGatherVariable(in), () -> world.async().allGatherVariable(in)));
    expectBlocks(
        isRoot ? all : new double[0],
        isRoot ? counts : new long[draw.size],
        draw.result(
            () -> world.gatherVariable(in, root), () -> world.async().gatherVariable(in, root)));
    expect(mine, in);
  }

  static <T> void scatters(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    long[] counts = draw.counts();
    double[] all = draw.small(offset(counts, draw.size));
    double[] mine = block(all, counts, draw.rank);
    int root = draw.root();
    DeviceBuffer<T> in = draw.rank == root ? draw.buffer(type, all) : null;
    long[] rootCounts = in == null ? null : counts;
    DeviceBuffer<T> out =
        in != null && draw.own.nextBoolean()
            ? in.slice(offset(counts, root), mine.length)
            : draw.output(type, mine.length);
    draw.call(
        () -> world.scatter(in, out, rootCounts, root),
        () -> world.async().scatter(in, out, rootCounts, root));
    expect(mine, out);

    long[] bySource = new long[draw.size];
    bySource[root] = mine.length;
    expectBlocks(
        mine,
        bySource,
        draw.result(
            () -> world.scatterVariable(type, in, rootCounts, root),
            () -> world.async().scatterVariable(type, in, rootCounts, root)));
    if (in != null) {
      expect(all, in);
    }
  }

  static <T> void reduceScatter(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    long[] counts = draw.counts();
    double[][] inputs = draw.smallByRank(offset(counts, draw.size));
    ReduceOp op = draw.op();
    double[] after = inputs[draw.rank].clone();
    double[] mine = block(Numbers.fold(type, op, inputs), counts, draw.rank);
    DeviceBuffer<T> in = draw.buffer(type, after);
    boolean inPlace = draw.own.nextBoolean();
    int start = (int) offset(counts, draw.rank);
    DeviceBuffer<T> out = inPlace ? in.slice(start, mine.length) : draw.output(type, mine.length);
    draw.call(
        () -> world.reduceScatter(in, out, counts, op),
        () -> world.async().reduceScatter(in, out, counts, op));
    expect(mine, out);
    System.arraycopy(mine, 0, after, start, inPlace ? mine.length : 0);
    expect(after, in);
  }

  /** One rank sends nothing, and the others' blocks lie on both sides of every threshold. */
  static <T> void allToAll(Draw draw, DataType<T> type) {
    Communicator world = draw.world;
    int silent = draw.shared.nextInt(draw.size + 1);
    long[][] counts = new long[draw.size][];
    double[][] inputs = new double[draw.size][];
    double[][] arriving = new double[draw.size][];
    for (int from = 0; from < draw.size; from++) {
      counts[from] = from == silent ? new long[draw.size] : draw.counts();
      inputs[from] = draw.small(offset(counts[from], draw.size));
      arriving[from] = block(inputs[from], counts[from], draw.rank);
    }
    long[] sent = counts[draw.rank];
    long[] received = Arrays.stream(arriving).mapToLong(block -> block.length).toArray();
    double[] expected = Numbers.join(arriving);
    DeviceBuffer<T> in = draw.buffer(type, inputs[draw.rank]);
    DeviceBuffer<T> out = draw.output(type, expected.length);
    draw.call(
        () -> world.allToAll(in, sent, out, received),
        () -> world.async().allToAll(in, sent, out, received));
    expect(expected, out);
    expectBlocks(
        expected,
        received,
        draw.result(
            () -> world.allToAllVariable(in, sent),
            () -> world.async().allToAllVariable(in, sent)));
    expect(inputs[draw.rank], in);
  }

  static void bytes(Draw draw) {
    Communicator world = draw.world;
    byte[][] all = new byte[draw.size][];
    for (int rank = 0; rank < draw.size; rank++) {
      all[rank] = new byte[draw.count()];
      draw.shared.nextBytes(all[rank]);
    }
    int root = draw.root();
    byte[] mine = all[draw.rank].clone();
    byte[] given = draw.rank == root || draw.own.nextBoolean() ? mine : null;
    assertArrayEquals(
        all[root],
        draw.result(
            () -> world.broadcastBytes(given, root),
            () -> world.async().broadcastBytes(given, root)));
    List<byte[]> gathered =
        draw.result(() -> world.allGatherBytes(mine), () -> world.async().allGatherBytes(mine));
    assertArrayEquals(all, gathered.toArray());
  }

  private static <T> DeviceBuffer<T> inPlaceAtTimes(
      Draw draw, DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts) {
    if (draw.own.nextBoolean()) {
      return in;
    }
    DeviceBuffer<T> block = out.slice(offset(counts, draw.rank), in.count());
    Numbers.write(block, Numbers.read(in));
    return block;
  }

  private static void expectBlocks(double[] all, long[] counts, Blocks<?> actual) {
    try (actual) {
      expect(all, actual.data());
      assertArrayEquals(counts, actual.counts());
      for (int rank = 0; rank < counts.length; rank++) {
        assertEquals(counts[rank], actual.count(rank));
        expect(block(all, counts, rank), actual.block(rank));
      }
    }
  }
}
