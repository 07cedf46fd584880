package io.ccl.tests.api;

import static io.ccl.tests.api.Numbers.block;
import static io.ccl.tests.api.Numbers.offset;
import static io.ccl.tests.api.TrialContext.expect;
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
final class VariableCountTrials {
  private VariableCountTrials() {}

  static <T> void gathers(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    long[] counts = context.counts();
    double[] all = context.small(offset(counts, context.size));
    double[] mine = block(all, counts, context.rank);
    int root = context.root();
    boolean isRoot = context.rank == root;
    DeviceBuffer<T> in = context.buffer(type, mine);

    DeviceBuffer<T> out = context.output(type, all.length);
    DeviceBuffer<T> source = randomlyInPlace(context, in, out, counts);
    context.call(
        () -> world.allGather(source, out, counts),
        () -> world.async().allGather(source, out, counts));
    expect(all, out);

    DeviceBuffer<T> gathered = isRoot ? context.output(type, all.length) : null;
    DeviceBuffer<T> part = isRoot ? randomlyInPlace(context, in, gathered, counts) : in;
    long[] rootCounts = isRoot ? counts : null;
    context.call(
        () -> world.gather(part, gathered, rootCounts, root),
        () -> world.async().gather(part, gathered, rootCounts, root));
    if (isRoot) {
      expect(all, gathered);
    }

    expectBlocks(
        all,
        counts,
        context.result(
            () -> world.allGatherVariable(in), () -> world.async().allGatherVariable(in)));
    expectBlocks(
        isRoot ? all : new double[0],
        isRoot ? counts : new long[context.size],
        context.result(
            () -> world.gatherVariable(in, root), () -> world.async().gatherVariable(in, root)));
    expect(mine, in);
  }

  static <T> void scatters(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    long[] counts = context.counts();
    double[] all = context.small(offset(counts, context.size));
    double[] mine = block(all, counts, context.rank);
    int root = context.root();
    DeviceBuffer<T> in = context.rank == root ? context.buffer(type, all) : null;
    long[] rootCounts = in == null ? null : counts;
    DeviceBuffer<T> out =
        in != null && context.own.nextBoolean()
            ? in.slice(offset(counts, root), mine.length)
            : context.output(type, mine.length);
    context.call(
        () -> world.scatter(in, out, rootCounts, root),
        () -> world.async().scatter(in, out, rootCounts, root));
    expect(mine, out);

    long[] bySource = new long[context.size];
    bySource[root] = mine.length;
    expectBlocks(
        mine,
        bySource,
        context.result(
            () -> world.scatterVariable(type, in, rootCounts, root),
            () -> world.async().scatterVariable(type, in, rootCounts, root)));
    if (in != null) {
      expect(all, in);
    }
  }

  static <T> void reduceScatter(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    long[] counts = context.counts();
    double[][] inputs = context.smallByRank(offset(counts, context.size));
    ReduceOp op = context.op();
    double[] after = inputs[context.rank].clone();
    double[] mine = block(Numbers.fold(type, op, inputs), counts, context.rank);
    DeviceBuffer<T> in = context.buffer(type, after);
    boolean inPlace = context.own.nextBoolean();
    int start = (int) offset(counts, context.rank);
    DeviceBuffer<T> out =
        inPlace ? in.slice(start, mine.length) : context.output(type, mine.length);
    context.call(
        () -> world.reduceScatter(in, out, counts, op),
        () -> world.async().reduceScatter(in, out, counts, op));
    expect(mine, out);
    System.arraycopy(mine, 0, after, start, inPlace ? mine.length : 0);
    expect(after, in);
  }

  /**
   * At most one rank is chosen to send nothing. The others' block lengths fall on both sides of
   * every threshold.
   */
  static <T> void allToAll(TrialContext context, DataType<T> type) {
    Communicator world = context.world;
    int silent = context.shared.nextInt(context.size + 1);
    long[][] counts = new long[context.size][];
    double[][] inputs = new double[context.size][];
    double[][] arriving = new double[context.size][];
    for (int from = 0; from < context.size; from++) {
      counts[from] = from == silent ? new long[context.size] : context.counts();
      inputs[from] = context.small(offset(counts[from], context.size));
      arriving[from] = block(inputs[from], counts[from], context.rank);
    }
    long[] sent = counts[context.rank];
    long[] received = Arrays.stream(arriving).mapToLong(block -> block.length).toArray();
    double[] expected = Numbers.join(arriving);
    DeviceBuffer<T> in = context.buffer(type, inputs[context.rank]);
    DeviceBuffer<T> out = context.output(type, expected.length);
    context.call(
        () -> world.allToAll(in, sent, out, received),
        () -> world.async().allToAll(in, sent, out, received));
    expect(expected, out);
    expectBlocks(
        expected,
        received,
        context.result(
            () -> world.allToAllVariable(in, sent),
            () -> world.async().allToAllVariable(in, sent)));
    expect(inputs[context.rank], in);
  }

  static void bytes(TrialContext context) {
    Communicator world = context.world;
    byte[][] all = new byte[context.size][];
    for (int rank = 0; rank < context.size; rank++) {
      all[rank] = new byte[context.count()];
      context.shared.nextBytes(all[rank]);
    }
    int root = context.root();
    byte[] mine = all[context.rank].clone();
    byte[] given = context.rank == root || context.own.nextBoolean() ? mine : null;
    assertArrayEquals(
        all[root],
        context.result(
            () -> world.broadcastBytes(given, root),
            () -> world.async().broadcastBytes(given, root)));
    List<byte[]> gathered =
        context.result(() -> world.allGatherBytes(mine), () -> world.async().allGatherBytes(mine));
    assertArrayEquals(all, gathered.toArray());
  }

  private static <T> DeviceBuffer<T> randomlyInPlace(
      TrialContext context, DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts) {
    if (context.own.nextBoolean()) {
      return in;
    }
    DeviceBuffer<T> block = out.slice(offset(counts, context.rank), in.count());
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
