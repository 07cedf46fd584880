package io.ccl.tests.api;

import static io.ccl.tests.api.Numbers.computed;
import static io.ccl.tests.api.Numbers.stored;
import static io.ccl.tests.api.TrialContext.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Trials of the calls that compress shards. The oracle follows each element from rank to rank. */
final class ShardCompressionTrials {
  private static final Compressor LOSSY = Compressor.bfloat16();

  private ShardCompressionTrials() {}

  static <T> void exact(TrialContext context, DataType<T> type) {
    allReduce(context, type, context.count(), context.shared.nextBoolean());
    reduceScatter(context, type, context.count() / 4);
    allGather(context, type, context.count() / 4);
  }

  static <T> void allReduce(TrialContext context, DataType<T> type, int count, boolean byHost) {
    Communicator world = context.world;
    Compressor compressor = byHost ? Compressor.betweenHosts(LOSSY) : Compressor.bothPhases(LOSSY);
    ReduceOp op = context.oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG));
    Oracle oracle = new Oracle(context, type, count, byHost);
    DeviceBuffer<T> data = context.buffer(type, oracle.inputs[context.rank]);
    DeviceBuffer<T> residual = context.buffer(type, oracle.residuals[context.rank]);
    context.call(
        () -> world.allReduceCompressed(data, op, compressor, residual),
        () -> world.async().allReduceCompressed(data, op, compressor, residual));
    double[] expected = new double[count];
    long[] shards = world.shardCounts(count);
    for (int owner = 0, i = 0; owner < context.size; owner++) {
      for (long end = i + shards[owner]; i < end; i++) {
        double sum =
            oracle.send(owner, i, oracle.sumAt(owner, i), !byHost || oracle.hosts.size() > 1);
        expected[i] = oracle.result(sum, op);
      }
    }
    assertArrayEquals(expected, Numbers.read(data), 0);
    assertArrayEquals(oracle.residuals[context.rank], Numbers.read(residual), 0);
  }

  private static <T> void reduceScatter(TrialContext context, DataType<T> type, int each) {
    Communicator world = context.world;
    boolean byHost = context.shared.nextBoolean();
    Compressor compressor = byHost ? Compressor.betweenHosts(LOSSY) : LOSSY;
    ReduceOp op = context.oneOf(List.of(ReduceOp.SUM, ReduceOp.AVG));
    Oracle oracle = new Oracle(context, type, each * context.size, byHost);
    DeviceBuffer<T> in = context.buffer(type, oracle.inputs[context.rank]);
    DeviceBuffer<T> residual = context.buffer(type, oracle.residuals[context.rank]);
    DeviceBuffer<T> out =
        context.own.nextBoolean()
            ? context.output(type, each)
            : in.slice((long) context.rank * each, each);
    context.call(
        () -> world.reduceScatterCompressed(in, out, op, compressor, residual),
        () -> world.async().reduceScatterCompressed(in, out, op, compressor, residual));
    double[] all = new double[each * context.size];
    Arrays.setAll(all, i -> oracle.result(oracle.sumAt(i / each, i), op));
    assertArrayEquals(
        Arrays.copyOfRange(all, context.rank * each, (context.rank + 1) * each),
        Numbers.read(out),
        0);
    assertArrayEquals(oracle.residuals[context.rank], Numbers.read(residual), 0);
  }

  private static <T> void allGather(TrialContext context, DataType<T> type, int each) {
    Communicator world = context.world;
    double[][] inputs = context.orderSensitiveByRank(type, each);
    DeviceBuffer<T> out = context.output(type, (long) each * context.size);
    DeviceBuffer<T> in =
        context.own.nextBoolean()
            ? context.output(type, each)
            : out.slice((long) context.rank * each, each);
    Numbers.write(in, inputs[context.rank]);
    context.call(
        () -> world.allGatherCompressed(in, out, LOSSY),
        () -> world.async().allGatherCompressed(in, out, LOSSY));
    expect(
        Arrays.stream(Numbers.join(inputs))
            .map(value -> stored(type, stored(DataType.BFLOAT16, value) + 0.0))
            .toArray(),
        out);
  }

  private static final class Oracle {
    final double[][] inputs;
    final double[][] residuals;

    /** The groups of ranks between which values are compressed. */
    final List<List<Integer>> hosts;

    private final DataType<?> type;
    private final int size;
    private final boolean addsOnHosts;

    Oracle(TrialContext context, DataType<?> type, int count, boolean byHost) {
      this.type = type;
      this.size = context.size;
      this.inputs = context.orderSensitiveByRank(type, count);
      this.residuals = context.orderSensitiveByRank(type, count);
      int[] hostOfRank = new int[size];
      int host = byHost ? System.getProperty("ccl.host.id", "").hashCode() : context.rank;
      context.world.allGather(DeviceBuffer.wrap(new int[] {host}), DeviceBuffer.wrap(hostOfRank));
      this.hosts =
          Arrays.stream(hostOfRank)
              .distinct()
              .mapToObj(
                  each ->
                      IntStream.range(0, size).filter(r -> hostOfRank[r] == each).boxed().toList())
              .toList();
      this.addsOnHosts = byHost && hosts.size() > 1;
    }

    /** Returns the sum that an element's owner gets. */
    double sumAt(int owner, int i) {
      Double[] parts = new Double[size];
      for (List<Integer> host : hosts) {
        boolean isRemote = !host.contains(owner);
        if (addsOnHosts) {
          double sum = 0;
          for (int rank : host) {
            sum = computed(type, sum + send(rank, i, inputs[rank][i], false));
          }
          int adder = host.get(owner * host.size() / size);
          parts[adder] = send(adder, i, sum, isRemote);
        } else {
          host.forEach(rank -> parts[rank] = send(rank, i, inputs[rank][i], isRemote));
        }
      }
      double sum = 0;
      for (Double part : parts) {
        sum = part == null ? sum : computed(type, sum + part);
      }
      return sum;
    }

    double send(int rank, int i, double value, boolean compressed) {
      double whole = computed(type, value + residuals[rank][i]);
      double sent = stored(compressed ? DataType.BFLOAT16 : type, whole);
      residuals[rank][i] = stored(type, whole - sent);
      return sent;
    }

    double result(double sum, ReduceOp op) {
      return stored(type, computed(type, op == ReduceOp.AVG ? sum / size : sum));
    }
  }
}
