package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.KernelTable.Shape;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;

/**
 * Clones the kernel for one use, and runs it on scratch memory until it is faster than the tile
 * kernel, which shows that the optimising compiler has compiled it. Only then does it install it.
 */
final class KernelWarmUp implements Runnable {
  /** A clone that is not faster by then never will be, as on a JVM with no optimising compiler. */
  private static final long LIMIT_NANOS = 20_000_000_000L;

  /**
   * This many calls ask the JIT compiler for its best code; after them, pauses leave it the core.
   */
  private static final int CALLS_BEFORE_PAUSES = 20_000;

  private static final long PAUSE_NANOS = 5_000_000;
  private static final int CALLS_PER_TRIAL = 64;
  private static final int WINS_NEEDED = 5;
  private static final int LONGEST_RUN_BYTES = 8 << 10;
  private static final int MOST_OPERANDS = 4;

  private final KernelTable table;
  private final DataType<?> type;
  private final ReduceOp op;
  private final Shape shape;
  private final int slot;
  private final long bytes;

  /** {@code bytes} is the length of a run that the program has reduced. */
  KernelWarmUp(
      KernelTable table, DataType<?> type, ReduceOp op, Shape shape, int slot, long bytes) {
    this.table = table;
    this.type = type;
    this.op = op;
    this.shape = shape;
    this.slot = slot;
    this.bytes = shape.isLong() ? LONGEST_RUN_BYTES : bytes;
  }

  @Override
  public void run() {
    Kernel tiles = table.tiles(op);
    boolean vectors = !shape.isShort() && Vectors.AVAILABLE;
    Kernel clone = table.newClone(op, shape, slot, vectors);
    table.install(op, shape, slot, clone != null && becomesFaster(clone, tiles) ? clone : tiles);
  }

  private boolean becomesFaster(Kernel clone, Kernel tiles) {
    MemorySegment[] segments = new MemorySegment[3];
    for (int i = 0; i < segments.length; i++) {
      segments[i] =
          SegmentKinds.allocate(KernelTable.kind(slot, i), MOST_OPERANDS * LONGEST_RUN_BYTES);
    }
    long start = System.nanoTime();
    // The best of all trials, so that one which lost its core cannot make the clone look good.
    long tilesNanos = Long.MAX_VALUE;
    int wins = 0;
    for (int calls = 0; System.nanoTime() - start < LIMIT_NANOS; calls += CALLS_PER_TRIAL) {
      tilesNanos = Math.min(tilesNanos, time(tiles, segments));
      wins = time(clone, segments) < tilesNanos ? wins + 1 : 0;
      if (wins == WINS_NEEDED) {
        return true;
      }
      if (wins == 0 && (calls >= CALLS_BEFORE_PAUSES || shape.isLong())) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
    return false;
  }

  /**
   * The lengths and operand counts vary as real ones do. A branch that compiled code has never seen
   * taken would send the first real call that takes it back to the interpreter.
   */
  private long time(Kernel kernel, MemorySegment[] segments) {
    boolean manyOperands = shape.isShort() || Arithmetic.roundsEachStep(type);
    long start = System.nanoTime();
    for (int call = 0; call < CALLS_PER_TRIAL; call++) {
      long length = call % 2 == 0 ? bytes : otherLength(call / 2);
      if (shape.folds()) {
        int operands = manyOperands ? 1 + call / 2 % MOST_OPERANDS : 1;
        kernel.fold(segments[0], 0, segments[1], 0, length, operands, length, 2);
      } else {
        kernel.reduce(segments[0], 0, segments[1], 0, segments[2], 0, length);
      }
    }
    return System.nanoTime() - start;
  }

  private long otherLength(int index) {
    long least = shape.isLong() ? KernelTable.LONG_BYTES : KernelTable.MEDIUM_BYTES;
    long length =
        shape.isShort()
            ? (long) (1 + index % 3) * type.byteSize()
            : least + (shape.isLong() ? 200L : 4L) * index;
    return length - length % type.byteSize();
  }
}
