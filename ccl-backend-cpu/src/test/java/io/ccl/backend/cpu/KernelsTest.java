package io.ccl.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.fail;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.backend.cpu.kernel.Arithmetic.Kernels;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Checks the tile, scalar and vector kernels against the oracle, bit for bit. */
class KernelsTest {
  static final List<Subject> SUBJECTS =
      DataType.values().subList(0, DataType.FLOAT64.code() + 1).stream()
          .flatMap(type -> Stream.of(Kernels.values()).map(kernels -> new Subject(type, kernels)))
          .toList();
  static final List<Subject> SIXTEEN_BIT_FLOATS =
      SUBJECTS.stream().filter(s -> s.type.isFloatingPoint() && s.size == 2).toList();

  private static final int[] COUNTS = {0, 1, 2, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 131};
  private static final IntFunction<MemorySegment> NATIVE = Arena.ofAuto()::allocate;
  private static final List<IntFunction<MemorySegment>> KINDS =
      List.of(
          NATIVE,
          n -> MemorySegment.ofArray(new byte[n]),
          n -> MemorySegment.ofArray(new short[n / 2 + 1]),
          n -> MemorySegment.ofArray(new char[n / 2 + 1]),
          n -> MemorySegment.ofArray(new int[n / 4 + 1]),
          n -> MemorySegment.ofArray(new float[n / 4 + 1]),
          n -> MemorySegment.ofArray(new long[n / 8 + 1]),
          n -> MemorySegment.ofArray(new double[n / 8 + 1]));

  private final SplittableRandom random = new SplittableRandom(20);

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void reducesInPlaceAndOutOfPlace(Subject subject) {
    for (ReduceOp op : subject.operators()) {
      for (int count : op == op.combiner() ? COUNTS : new int[0]) {
        Run left = sample(subject, NATIVE, count);
        Run right = sample(subject, NATIVE, count);
        checkReduce(subject, op, sample(subject, NATIVE, count), left, right);
        checkReduce(subject, op, left, left, right);
        checkReduce(subject, op, right, sample(subject, NATIVE, count), right);
      }
    }
  }

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void takesEveryKindOfSegmentInEveryPosition(Subject subject) {
    for (int kind = 0; kind < KINDS.size(); kind++) {
      Run target = sample(subject, KINDS.get(kind), 99);
      Run left = sample(subject, KINDS.get((kind + 3) % KINDS.size()), 99);
      Run right = sample(subject, KINDS.get((kind + 5) % KINDS.size()), 99);
      checkReduce(subject, ReduceOp.SUM, target, left, right);
    }
  }

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void leavesAResultInBothOperands(Subject subject) {
    for (int[] kinds : new int[][] {{0, 0}, {5, 5}, {0, 1}}) {
      for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.MIN)) {
        for (int count : new int[] {9_001 / subject.size, 17_003 / subject.size}) {
          Run own = sample(subject, KINDS.get(kinds[0]), count);
          Run other = sample(subject, KINDS.get(kinds[1]), count);
          Run a = own.snapshot();
          Run b = other.snapshot();
          subject.arithmetic.reduceIntoBoth(
              op,
              own.memory.segment(),
              own.offset,
              other.memory.segment(),
              other.offset,
              (long) count * subject.size);
          own.expect(op, a, i -> subject.oracle.fold(op, 2, a.get(i), b.get(i)));
          other.expect(op, b, own::get);
        }
      }
    }
  }

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void foldsInOrderAndRoundsOnce(Subject subject) {
    for (ReduceOp op : subject.operators()) {
      for (int count : new int[] {0, 1, 7, 64, 99}) {
        for (int operands : new int[] {2, 3, 6}) {
          checkFold(subject, op, operands, sample(subject, NATIVE, operands * count));
        }
      }
    }
    int severalBlocks = 9_000 / subject.size;
    checkFold(subject, ReduceOp.AVG, 3, sample(subject, KINDS.get(2), 3 * severalBlocks));
  }

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void finishes(Subject subject) {
    for (ReduceOp op : subject.operators()) {
      for (int ranks : op == op.combiner() ? new int[0] : new int[] {1, 3, 200, 70_000}) {
        Run run = sample(subject, NATIVE, 131);
        Run before = run.snapshot();
        subject.device.finish(op, run.memory, run.offset, run.count, ranks);
        run.expect(op, before, i -> subject.oracle.fold(op, ranks, before.get(i)));
      }
    }
  }

  @ParameterizedTest
  @FieldSource("SIXTEEN_BIT_FLOATS")
  void everySixteenBitValueIsRoundedCorrectly(Subject subject) {
    for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN)) {
      Run all = sample(subject, NATIVE, 1 << 16);
      IntStream.range(0, all.count).forEach(i -> all.set(i, i));
      checkReduce(subject, op, all, all, sample(subject, NATIVE, all.count));
    }
  }

  @ParameterizedTest
  @FieldSource("SUBJECTS")
  void edgeCasesHoldInLanesAndInTheTail(Subject subject) {
    long top = 1L << (8 * subject.size - 1);
    if (subject.type.isFloatingPoint()) {
      long nan = subject.oracle.encode(Double.NaN);
      long one = subject.oracle.encode(1);
      for (ReduceOp op : List.of(ReduceOp.MIN, ReduceOp.MAX, ReduceOp.SUM)) {
        assertFolds(subject, op, nan, one, nan | top | 1);
        assertFolds(subject, op, nan, nan | 1, one);
      }
      assertFolds(subject, ReduceOp.MIN, top, 0, top);
      assertFolds(subject, ReduceOp.MAX, 0, top, 0);
    } else {
      assertFolds(subject, ReduceOp.SUM, top, top - 1, 1);
      assertFolds(subject, ReduceOp.MIN, subject.type.isUnsigned() ? 1 : top, top, 1);
    }
  }

  @Test
  void sixteenBitFloatsAccumulateInThirtyTwoBits() {
    for (Subject subject : SIXTEEN_BIT_FLOATS) {
      KernelOracle oracle = subject.oracle;
      if (subject.type == DataType.FLOAT16) {
        long large = oracle.encode(50_000);
        assertEquals(49_984, oracle.decode(large));
        assertFolds(subject, ReduceOp.AVG, large, large, large, large);
      } else {
        long one = oracle.encode(1);
        assertEquals(516, oracle.decode(0x4401));
        assertFolds(subject, ReduceOp.SUM, 0x4401, oracle.encode(512), one, one, one, one);
      }
    }
  }

  @Test
  void copiesBetweenAllKindsOfSegment() {
    Subject subject = SUBJECTS.getFirst();
    for (IntFunction<MemorySegment> targetKind : KINDS) {
      for (IntFunction<MemorySegment> sourceKind : KINDS) {
        for (int count = 0; count <= 70; count++) {
          Run target = sample(subject, targetKind, count);
          Run source = sample(subject, sourceKind, count);
          Run before = target.snapshot();
          subject.device.copy(target.memory, target.offset, source.memory, source.offset, count);
          target.expect("copy", before, source::get);
        }
      }
    }
  }

  private void assertFolds(Subject subject, ReduceOp op, long expected, long... operands) {
    int count = 67;
    Run source = sample(subject, NATIVE, operands.length * count);
    IntStream.range(0, source.count).forEach(i -> source.set(i, operands[i / count]));
    Run target = checkFold(subject, op, operands.length, source);
    target.expect(op, target, _ -> expected);
  }

  private Run checkFold(Subject subject, ReduceOp op, int operands, Run source) {
    int count = source.count / operands;
    Run target = sample(subject, NATIVE, count);
    Run targetBefore = target.snapshot();
    Run sourceBefore = source.snapshot();
    subject.device.fold(
        op, target.memory, target.offset, source.memory, source.offset, operands, count);
    source.expect(op, sourceBefore, sourceBefore::get);
    target.expect(
        op,
        targetBefore,
        i ->
            subject.oracle.fold(
                op,
                operands,
                IntStream.range(0, operands).mapToLong(k -> source.get(k * count + i)).toArray()));
    return target;
  }

  private static void checkReduce(Subject subject, ReduceOp op, Run target, Run left, Run right) {
    Run before = target.snapshot();
    Run a = left.snapshot();
    Run b = right.snapshot();
    subject.device.reduce(
        op,
        target.memory,
        target.offset,
        left.memory,
        left.offset,
        right.memory,
        right.offset,
        target.count);
    target.expect(op, before, i -> subject.oracle.fold(op, 2, a.get(i), b.get(i)));
    if (left != target) {
      left.expect(op, a, a::get);
    }
    if (right != target) {
      right.expect(op, b, b::get);
    }
  }

  /** Returns random elements at a random, often unaligned, offset between random guard bytes. */
  private Run sample(Subject subject, IntFunction<MemorySegment> kind, int count) {
    byte[] noise = new byte[count * subject.size + 80];
    random.nextBytes(noise);
    MemorySegment segment = kind.apply(noise.length).copyFrom(MemorySegment.ofArray(noise));
    Run run = new Run(HostMemory.of(segment), random.nextInt(1, 17), count, subject.size);
    for (int i = 0; i < count; i++) {
      run.set(i, subject.oracle.sample(random));
    }
    return run;
  }

  static final class Subject {
    final DataType<?> type;
    final int size;
    final Kernels kernels;
    final Arithmetic arithmetic;
    final RankDevice<?> device;
    final KernelOracle oracle;

    Subject(DataType<?> type, Kernels kernels) {
      this.type = type;
      this.size = type.byteSize();
      this.kernels = kernels;
      this.arithmetic = Arithmetic.forced(type, kernels);
      this.device = new HostDevice<>(type, HostDevices.nativeAllocator(), arithmetic);
      this.oracle = new KernelOracle(type);
    }

    List<ReduceOp> operators() {
      Stream<ReduceOp> scaled = Stream.of(ReduceOp.scaledSum(0.1), ReduceOp.scaledSum(-1e300));
      return Stream.concat(ReduceOp.values().stream(), scaled)
          .filter(op -> op.supports(type))
          .toList();
    }

    @Override
    public String toString() {
      return type + " " + kernels;
    }
  }

  private static final class Run {
    final HostMemory memory;
    final int offset;
    final int count;
    final int size;

    Run(HostMemory memory, int offset, int count, int size) {
      this.memory = memory;
      this.offset = offset;
      this.count = count;
      this.size = size;
    }

    long get(int index) {
      long bits = 0;
      for (int b = 0; b < size; b++) {
        bits |= (memory.segment().get(ValueLayout.JAVA_BYTE, at(index, b)) & 0xffL) << (8 * b);
      }
      return bits;
    }

    void set(int index, long bits) {
      for (int b = 0; b < size; b++) {
        memory.segment().set(ValueLayout.JAVA_BYTE, at(index, b), (byte) (bits >>> (8 * b)));
      }
    }

    private long at(int index, int significance) {
      boolean little = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);
      return offset + (long) index * size + (little ? significance : size - 1 - significance);
    }

    Run snapshot() {
      MemorySegment copy = MemorySegment.ofArray(memory.segment().toArray(ValueLayout.JAVA_BYTE));
      return new Run(HostMemory.of(copy), offset, count, size);
    }

    /** Checks the elements, and that the bytes around them are as before. */
    void expect(Object what, Run before, IntToLongFunction element) {
      Run expected = before.snapshot();
      for (int i = 0; i < count; i++) {
        long bits = element.applyAsLong(i);
        if (get(i) != bits) {
          fail("%s: element %d of %d is %x, not %x".formatted(what, i, count, get(i), bits));
        }
        expected.set(i, bits);
      }
      assertEquals(-1, expected.memory.segment().mismatch(memory.segment()), "first stray byte");
    }
  }
}
