package io.ccl.tests.api;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.LongUnaryOperator;

/** A program for two ranks that checks every byte of calls on 3 x 2^30 one-byte elements. */
public final class LargeCounts {
  private static final long COUNT = 3L << 30;
  // Each of the two is a legal int, and their sum is not.
  private static final long[] COUNTS = {COUNT / 2 + 4104, COUNT / 2 - 4104};

  private final Communicator world;
  private final DeviceBuffer<Byte> data;
  private final MemorySegment words;

  private LargeCounts(Communicator world, DeviceBuffer<Byte> data) {
    this.world = world;
    this.data = data;
    this.words = data.asSegment();
  }

  public static void main(String[] args) {
    try (Arena arena = Arena.ofShared();
        Communicator world = Ccl.join()) {
      if (world.size() != 2) {
        throw new IllegalArgumentException("run it with 2 ranks");
      }
      DeviceBuffer<Byte> data =
          world.rank() == 0
              ? world.allocate(DataType.INT8, COUNT)
              : DeviceBuffer.wrap(DataType.INT8, arena.allocate(COUNT, 8));
      new LargeCounts(world, data).run();
    }
  }

  private void run() {
    int rank = world.rank();
    long split = COUNTS[0] / Long.BYTES;
    DeviceBuffer<Byte> block = data.slice(rank == 0 ? 0 : COUNTS[0], COUNTS[rank]);
    LongUnaryOperator sum = i -> word(0, i) + word(1, i);
    check("broadcast", () -> world.broadcast(data, 1), i -> word(1, i));
    check("allReduce", () -> world.allReduce(data, ReduceOp.SUM), sum);
    check(
        "allGather with counts",
        () -> world.allGather(block, data, COUNTS),
        i -> word(i < split ? 0 : 1, i));
    check(
        "reduceScatter with counts",
        () -> world.reduceScatter(data, block, COUNTS, ReduceOp.SUM),
        i -> (i < split) == (rank == 0) ? sum.applyAsLong(i) : word(rank, i));
    DeviceBuffer<Byte> none = data.slice(0, 0);
    check(
        "allToAll with counts",
        rank == 0
            ? () -> world.allToAll(data, new long[] {0, COUNT}, none, new long[2])
            : () -> world.allToAll(none, new long[2], data, new long[] {COUNT, 0}),
        i -> word(0, i));
  }

  private void check(String name, Runnable call, LongUnaryOperator expected) {
    int rank = world.rank();
    for (long i = 0; i < COUNT / Long.BYTES; i++) {
      words.setAtIndex(JAVA_LONG, i, word(rank, i));
    }
    call.run();
    for (long i = 0; i < COUNT / Long.BYTES; i++) {
      if (words.getAtIndex(JAVA_LONG, i) != expected.applyAsLong(i)) {
        throw new AssertionError(name + " is wrong at byte " + i * Long.BYTES);
      }
    }
    System.out.println(name + " of 3 GiB is right");
  }

  /**
   * Returns eight bytes that differ by rank and by index, and are small enough that adding two
   * words carries nothing between bytes.
   */
  private static long word(int rank, long index) {
    return (2 * index + rank + 1) * 0x9e3779b97f4a7c15L & 0x7f7f7f7f7f7f7f7fL;
  }
}
