package io.ccl.testkit.device;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import io.ccl.testkit.calls.TestOperation;
import io.ccl.testkit.data.OptionalTypes;
import io.ccl.testkit.harness.Allocations;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Checks a device's arithmetic for one of the {@link OptionalTypes}. */
final class OptionalTypeChecker {
  private static final int OPERANDS = 4;
  private static final int PAIRS_OF_BYTES = 1 << 16;
  private static final int COMPLEX_COUNT = 1301;
  private static final double[] SPECIAL = {
    0.0, -0.0, Double.NaN, Double.NEGATIVE_INFINITY, 3e38, 1e-40
  };

  private final RankDevice<?> device;
  private final DataType<?> type;
  private final int count;
  private final long bytes;
  private final List<byte[]> operands = new ArrayList<>();
  // The operands end to end, then the target, and then a range of zeros that must stay.
  private final DeviceMemory memory;
  private final long target;

  private OptionalTypeChecker(RankDevice<?> device, Allocations allocations, Random random) {
    this.device = device;
    this.type = device.type();
    this.count = type.isComplex() ? COMPLEX_COUNT : PAIRS_OF_BYTES;
    this.bytes = (long) count * type.byteSize();
    this.memory = allocations.memory(device, (OPERANDS + 2L) * count);
    this.target = OPERANDS * bytes;
    for (int k = 0; k < OPERANDS; k++) {
      operands.add(type.isComplex() ? complexNumbers(random) : bytes(k, random));
      device.write(memory, k * bytes, MemorySegment.ofArray(operands.get(k)), 0, count);
    }
  }

  static void check(RankBackend backend, DataType<?> type, long seed) {
    try (Allocations allocations = new Allocations(backend)) {
      OptionalTypeChecker checker =
          new OptionalTypeChecker(backend.device(type), allocations, new Random(seed));
      TestOperation.BUILT_IN.stream().filter(op -> op.supports(type)).forEach(checker::check);
    }
  }

  private void check(ReduceOp op) {
    device.fold(op, memory, target, memory, 0, OPERANDS, count);
    expect("fold with " + op, target, OptionalTypes.fold(type, op, operands, OPERANDS));
    device.copy(memory, target, memory, 0, count);
    if (op.combiner() == op) {
      device.reduce(op, memory, target, memory, target, memory, bytes, count);
      expect("reduce with " + op, target, OptionalTypes.fold(type, op, operands.subList(0, 2), 2));
    } else {
      device.finish(op, memory, target, count, 3);
      expect("finish with " + op, target, OptionalTypes.fold(type, op, operands.subList(0, 1), 3));
    }
    expect("the memory after the target", target + bytes, new byte[(int) bytes]);
  }

  private void expect(String name, long offset, byte[] expected) {
    byte[] actual = new byte[expected.length];
    device.read(memory, offset, MemorySegment.ofArray(actual), 0, count);
    OptionalTypes.compare(name, type, expected, actual);
  }

  /** The first two operands hold every pair of bytes. */
  private byte[] bytes(int operand, Random random) {
    byte[] all = new byte[count];
    for (int i = 0; i < count; i++) {
      all[i] =
          (byte)
              (operand < 2 ? i >> (Byte.SIZE * operand) : random.nextInt(256) * random.nextInt(2));
    }
    return all;
  }

  private byte[] complexNumbers(Random random) {
    double[] parts = new double[2 * count];
    for (int i = 0; i < parts.length; i++) {
      int pick = random.nextInt(8 * SPECIAL.length);
      parts[i] = pick < SPECIAL.length ? SPECIAL[pick] : random.nextGaussian();
    }
    return OptionalTypes.encode(type, parts);
  }
}
