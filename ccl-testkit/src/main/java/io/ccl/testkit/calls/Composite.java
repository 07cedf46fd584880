package io.ccl.testkit.calls;

import static io.ccl.DataType.FLOAT32;
import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.SUM;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Blocks;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.ElementBits;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * A test of a call that the runtime builds from several collectives. It checks only how that call
 * uses the backend, so the type and the operator are fixed.
 *
 * @param count the length of the longest block; others are shorter or empty
 */
public record Composite(Kind kind, int ranks, long count, Storage storage, int seed) {
  /** Which call. */
  public enum Kind {
    UNEVEN_ALL_GATHER,
    UNEVEN_REDUCE_SCATTER,
    UNEVEN_ALL_TO_ALL,
    UNEVEN_GATHER_AND_SCATTER,
    BUCKETED,
    SHARDED,
    COMPRESSED
  }

  public static Arbitrary<Composite> any(Kind kind, List<Integer> ranks, int maxExponent) {
    return Combinators.combine(
            Arbitraries.of(ranks),
            CallGenerators.sizes(maxExponent),
            Arbitraries.of(Storage.class),
            CallGenerators.upTo(999))
        .as(
            (size, bytes, storage, seed) ->
                new Composite(kind, size, bytes.count(Integer.BYTES), storage, seed));
  }

  /** Runs one rank's part of the call, and fails at the first wrong result. */
  public void run(Communicator world) {
    RankPart own = new RankPart(this, world);
    switch (kind) {
      case UNEVEN_ALL_GATHER -> own.allGather();
      case UNEVEN_REDUCE_SCATTER -> own.reduceScatter();
      case UNEVEN_ALL_TO_ALL -> own.allToAll();
      case UNEVEN_GATHER_AND_SCATTER -> own.gatherAndScatter();
      case BUCKETED -> own.bucketed();
      case SHARDED -> own.sharded();
      case COMPRESSED -> own.compressed();
    }
    own.buffers.forEach(GuardedBuffer::close);
  }

  private long length(int block) {
    return count * ((block + seed) % 3) / 2;
  }

  private long[] lengths(IntToLongFunction length) {
    return IntStream.range(0, ranks).mapToLong(length).toArray();
  }

  private static final class RankPart {
    final List<GuardedBuffer<?>> buffers = new ArrayList<>();
    private final Composite call;
    private final Communicator world;
    private final int rank;
    private final Data data;
    private final long[] counts;

    RankPart(Composite call, Communicator world) {
      this.call = call;
      this.world = world;
      this.rank = world.rank();
      this.data = new Data(INT32, SUM, Values.EXACT, call.ranks, call.seed);
      this.counts = call.lengths(call::length);
    }

    void allGather() {
      GuardedBuffer<Integer> out = output(total(counts));
      world.allGather(input(counts[rank]).buffer(), out.buffer(), counts);
      out.expect(concatenated(counts, _ -> 0));
    }

    void reduceScatter() {
      GuardedBuffer<Integer> out = output(counts[rank]);
      world.reduceScatter(input(total(counts)).buffer(), out.buffer(), counts, SUM);
      out.expect(i -> data.fold(call.ranks, start(counts, rank) + i));
    }

    void allToAll() {
      long[] receiveCounts = call.lengths(from -> sendCounts(from)[rank]);
      LongUnaryOperator expected =
          concatenated(receiveCounts, from -> start(sendCounts(from), rank));
      GuardedBuffer<Integer> in = input(total(sendCounts(rank)));
      GuardedBuffer<Integer> out = output(total(receiveCounts));
      world.allToAll(in.buffer(), sendCounts(rank), out.buffer(), receiveCounts);
      out.expect(expected);
      try (Blocks<Integer> blocks = world.allToAllVariable(in.buffer(), sendCounts(rank))) {
        assertEquals(total(receiveCounts), blocks.data().count(), "the elements in all blocks");
        MemorySegment found = ElementBits.array(INT32, total(receiveCounts));
        blocks.data().read(found);
        GuardedBuffer.compare("blocks", INT32, found, expected);
      }
      in.expectUnchanged();
    }

    void gatherAndScatter() {
      int root = call.seed % call.ranks;
      GuardedBuffer<Integer> all = output(rank == root ? total(counts) : 0);
      GuardedBuffer<Integer> back = output(counts[rank]);
      world.gather(input(counts[rank]).buffer(), all.buffer(), counts, root);
      all.expect(concatenated(counts, _ -> 0));
      world.scatter(all.buffer(), back.buffer(), counts, root);
      back.expect(i -> data.at(rank, i));
    }

    void bucketed() {
      List<GuardedBuffer<Integer>> parts =
          IntStream.range(0, 7)
              .mapToObj(
                  part -> buffer(INT32, call.length(part) >> part, i -> data.at(rank, part + i)))
              .toList();
      world.allReduceBucketed(parts.stream().map(GuardedBuffer::buffer).toList(), SUM);
      for (int part : IntStream.range(0, parts.size()).toArray()) {
        parts.get(part).expect(i -> data.fold(call.ranks, part + i));
      }
    }

    void sharded() {
      GuardedBuffer<Integer> all = input(call.count);
      world.allReduceSharded(
          all.buffer(),
          SUM,
          (shard, offset) -> {
            int[] values = new int[(int) shard.count()];
            shard.read(values);
            shard.write(
                IntStream.range(0, values.length)
                    .map(i -> values[i] ^ (int) (offset + i))
                    .toArray());
          });
      all.expect(i -> data.fold(call.ranks, i) ^ i);
    }

    /** The data fits a float exactly, so the result and the residuals are known to the bit. */
    void compressed() {
      Data floats = new Data(FLOAT32, SUM, Values.EXACT, call.ranks, call.seed);
      GuardedBuffer<Float> values = buffer(FLOAT32, call.count, i -> floats.at(rank, i));
      GuardedBuffer<Float> residual = buffer(FLOAT32, call.count, _ -> 0);
      world.allReduceCompressed(values.buffer(), SUM, Compressor.bfloat16(), residual.buffer());
      values.expect(
          i ->
              bits(
                  IntStream.range(0, call.ranks)
                      .mapToDouble(from -> asBfloat16(floats.at(from, i)))
                      .sum()));
      residual.expect(
          i ->
              bits(
                  ElementBits.toDouble(FLOAT32, floats.at(rank, i))
                      - asBfloat16(floats.at(rank, i))));
    }

    private static double asBfloat16(long bits) {
      return ElementBits.toDouble(
          DataType.BFLOAT16,
          ElementBits.fromDouble(DataType.BFLOAT16, ElementBits.toDouble(FLOAT32, bits)));
    }

    private static long bits(double value) {
      return ElementBits.fromDouble(FLOAT32, value);
    }

    /** Returns a rank's all-to-all send counts. For most seeds, one rank sends nothing at all. */
    private long[] sendCounts(int from) {
      return call.lengths(
          to -> from == call.seed % (call.ranks + 1) ? 0 : call.length(2 * from + to));
    }

    /** Returns the elements of one block from each rank, end to end. */
    private LongUnaryOperator concatenated(long[] lengths, IntToLongFunction startInInput) {
      long[] starts = call.lengths(startInInput);
      return index -> {
        int from = 0;
        long within = index;
        while (within >= lengths[from]) {
          within -= lengths[from++];
        }
        return data.at(from, starts[from] + within);
      };
    }

    private GuardedBuffer<Integer> input(long length) {
      return buffer(INT32, length, i -> data.at(rank, i));
    }

    private GuardedBuffer<Integer> output(long length) {
      return buffer(INT32, length, GuardedBuffer.FILLER);
    }

    private <T> GuardedBuffer<T> buffer(DataType<T> type, long length, LongUnaryOperator content) {
      Storage storage = call.storage.next(call.seed % 2 * (rank + buffers.size()));
      GuardedBuffer<T> buffer =
          new GuardedBuffer<>(
              "buffer " + buffers.size(),
              world::allocate,
              storage,
              type,
              call.seed % 5,
              length,
              content);
      buffers.add(buffer);
      return buffer;
    }

    private static long start(long[] lengths, int block) {
      return LongStream.of(lengths).limit(block).sum();
    }

    private static long total(long[] lengths) {
      return start(lengths, lengths.length);
    }
  }
}
