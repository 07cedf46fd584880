package io.ccl.cli.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * Repeats a call on inputs that change, exactly as {@code benchmarks/peers/mpi_bench.c} does.
 *
 * <p>An input that never changes stays in the reader's cache, which flatters the result. So, unless
 * the call overwrites its whole input, one byte of every cache line is written before each call.
 * That moves the same lines between cores as a full rewrite, and unlike memset and memcpy it is the
 * same machine code in Java and C. In-place reductions make the values grow, so their input is also
 * refilled just often enough to stay finite.
 */
final class Loop {
  private static final int LINE_BYTES = 64;
  private static final int LINES_A_PASS = 1 << 20;

  private final BenchCase<?> call;
  private final Pattern values;
  private final MemorySegment input;
  private final boolean touches;
  private final int touchBase;
  private final int touchMask;
  private final int refillPeriod;
  private int untilRefill;
  private int changes;

  Loop(BenchCase<?> call, boolean changing, boolean rewriting) {
    this.call = call;
    DataType<?> type = call.in.type();
    int rank = call.world.rank();
    boolean product = call.op.equals(ReduceOp.PRODUCT);
    this.values =
        new Pattern(
            type,
            phase ->
                type.isFloatingPoint()
                    ? BenchElements.encode(type, product ? 1 : (1 + (rank + phase) % 7) * 0x1p-12)
                    : 1 + (rank + phase) % 7);
    boolean writes = call.in.isHost() && call.operation.hasInput(rank, call.root);
    boolean inPlace = call.placement == BufferPlacement.IN_PLACE;
    this.input = writes ? call.in.asSegment() : MemorySegment.NULL;
    boolean changesItself = inPlace && call.operation.overwritesInput();
    this.touches = writes && (rewriting || (changing && !changesItself));
    // The byte written is an element's lowest. For products it keeps its value, so factors stay 1.
    this.touchBase =
        !product ? 0 : type.isFloatingPoint() ? (int) BenchElements.encode(type, 1) : 1;
    this.touchMask = product ? 0 : 0x7f;
    int doublingsACall = Math.max(1, 32 - Integer.numberOfLeadingZeros(call.world.size() - 1));
    int doublingsToSpare = type.equals(DataType.FLOAT16) ? 24 : 120;
    boolean grows = inPlace && call.operation.reduces();
    this.refillPeriod = grows ? Math.max(1, doublingsToSpare / doublingsACall) : Integer.MAX_VALUE;
  }

  BenchCase<?> call() {
    return call;
  }

  /** Gives the input its first values. It comes before each batch, and is not timed. */
  void reset() {
    values.fill(call.in);
    untilRefill = refillPeriod;
  }

  void repeat(int calls) {
    for (int i = 0; i < calls; i++) {
      step();
    }
  }

  /** Times each call by itself, without the change of input, in nanoseconds. */
  void sample(double[] times) {
    for (int i = 0; i < times.length; i++) {
      times[i] = timedStep();
    }
  }

  private void step() {
    changeInput();
    call.call();
  }

  private double timedStep() {
    changeInput();
    long start = System.nanoTime();
    call.call();
    return (double) (System.nanoTime() - start);
  }

  private void changeInput() {
    if (untilRefill-- == 0) {
      values.fill(input);
      untilRefill = refillPeriod - 1;
    }
    if (touches) {
      byte value = (byte) (touchBase | (++changes & touchMask));
      long lines = Math.ceilDiv(input.byteSize(), LINE_BYTES);
      for (long line = 0; line < lines; line += LINES_A_PASS) {
        touch(input, line * LINE_BYTES, (int) Math.min(LINES_A_PASS, lines - line), value);
      }
    }
  }

  private static void touch(MemorySegment segment, long from, int lines, byte value) {
    for (int line = 0; line < lines; line++) {
      segment.set(JAVA_BYTE, from + (long) line * LINE_BYTES, value);
    }
  }
}
