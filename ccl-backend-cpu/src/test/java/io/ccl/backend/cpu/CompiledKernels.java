package io.ccl.backend.cpu;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.SplittableRandom;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Runs each vector kernel, all in one JVM, until it stops allocating, which shows that the
 * optimising JIT compiler has compiled it. Then checks the compiled code against the oracle. Unit
 * tests end too soon to reach that code.
 *
 * <p>Run it with {@code -Xbatch -XX:-UseTLAB}, so that compilation is synchronous and every
 * allocation shows at once.
 */
final class CompiledKernels {
  private static final int BYTES = 4096 + 40;
  private static final int OPERANDS = 3;
  private static final int MAX_CALLS = 50_000;
  private static final int CALLS_PER_BATCH = 100;

  private final SplittableRandom random = new SplittableRandom(21);
  private final DataType<?> type;
  private final RankDevice<?> device;
  private final KernelOracle oracle;
  private final int count;
  private final HostMemory target;
  private final HostMemory source = HostMemory.of(Arena.ofAuto().allocate(OPERANDS * BYTES));

  private CompiledKernels(DataType<?> type, MemorySegment target) {
    this.type = type;
    this.device = new HostDevices().device(type);
    this.oracle = new KernelOracle(type);
    this.count = BYTES / type.byteSize();
    this.target = HostMemory.of(target);
  }

  public static void main(String[] arguments) {
    for (DataType<?> type : DataType.values().subList(0, DataType.FLOAT64.code() + 1)) {
      CompiledKernels offHeap = new CompiledKernels(type, Arena.ofAuto().allocate(BYTES));
      ReduceOp.values().stream().filter(op -> op.supports(type)).forEach(offHeap::check);
      if (type.isFloatingPoint()) {
        offHeap.check(ReduceOp.scaledSum(0.3));
        new CompiledKernels(type, MemorySegment.ofArray(new short[BYTES / 2])).check(ReduceOp.SUM);
      }
      System.out.println(type + ": compiled kernels are exact and make no garbage");
    }
  }

  private void check(ReduceOp op) {
    int operands = op == op.combiner() ? 2 : OPERANDS;
    Runnable call = () -> device.fold(op, target, 0, source, 0, operands, count);
    long[] values = sample();
    for (int calls = 0; makesGarbage(call); calls += CALLS_PER_BATCH) {
      if (calls > MAX_CALLS) {
        throw new AssertionError(type + " " + op + " still makes garbage");
      }
    }
    expect(
        op,
        i ->
            oracle.fold(
                op,
                operands,
                IntStream.range(0, operands).mapToLong(k -> values[k * count + i]).toArray()));
  }

  private static boolean makesGarbage(Runnable call) {
    Runtime runtime = Runtime.getRuntime();
    long free = runtime.freeMemory();
    for (int i = 0; i < CALLS_PER_BATCH; i++) {
      call.run();
    }
    return runtime.freeMemory() != free;
  }

  private long[] sample() {
    long[] values = new long[OPERANDS * count];
    for (int i = 0; i < values.length; i++) {
      values[i] = oracle.sample(random);
      for (long b = 0; b < type.byteSize(); b++) {
        long offset = (long) i * type.byteSize() + b;
        source.segment().set(ValueLayout.JAVA_BYTE, offset, (byte) (values[i] >>> (8 * b)));
      }
    }
    return values;
  }

  private void expect(ReduceOp op, IntToLongFunction element) {
    byte[] bytes = target.segment().toArray(ValueLayout.JAVA_BYTE);
    for (int i = 0; i < count; i++) {
      long expected = element.applyAsLong(i);
      for (int b = 0; b < type.byteSize(); b++) {
        if (bytes[i * type.byteSize() + b] != (byte) (expected >>> (8 * b))) {
          throw new AssertionError("%s %s: element %d is not %x".formatted(type, op, i, expected));
        }
      }
    }
  }
}
