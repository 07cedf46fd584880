package io.ccl.backend.cpu.kernel;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only JDK 21 chooses these kernels, but any JDK can run them. */
class ArrayVectorTest {
  private static final int BYTES = 512;
  private static final int NATIVE = 0;
  private static final int FLOATS = 1;

  private final Random random = new Random(21);

  @ParameterizedTest
  @CsvSource({"true,true,true", "true,false,true", "false,true,false", "true,true,false"})
  void sumsAtAnyOffsetAndFromReadOnlySegments(boolean inTarget, boolean inLeft, boolean inRight) {
    for (int offset : new int[] {0, 12, 5}) {
      for (boolean readOnly : new boolean[] {false, true}) {
        MemorySegment target = filled(inTarget, offset);
        MemorySegment left = filled(inLeft, 4);
        MemorySegment right = filled(inRight, offset);
        MemorySegment expected = sum(target, offset, left, 4, right);

        long done =
            kernel(false, target, left, right)
                .reduce(
                    target, offset, readOnly ? left.asReadOnly() : left, 4, right, offset, BYTES);

        assertEquals(BYTES, done);
        assertEquals(-1, expected.mismatch(target));
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"8,512", "3,0"})
  void mirrorsOrLeavesItToTheCaller(int offset, int expectedBytes) {
    MemorySegment own = filled(true, offset);
    MemorySegment other = filled(true, offset);
    MemorySegment expected = sum(own, offset, own, offset, other).asSlice(offset, expectedBytes);

    long done =
        kernel(true, own, own, other).reduce(own, offset, own, offset, other, offset, BYTES);

    assertEquals(expectedBytes, done);
    assertEquals(-1, expected.mismatch(own.asSlice(offset, done)));
    assertEquals(-1, expected.mismatch(other.asSlice(offset, done)));
  }

  /** Returns a copy of the target with the sums in it. The right operand is at the same offset. */
  private static MemorySegment sum(
      MemorySegment target, int offset, MemorySegment left, int leftOffset, MemorySegment right) {
    MemorySegment sums = MemorySegment.ofArray(new byte[(int) target.byteSize()]).copyFrom(target);
    for (int at = 0; at < BYTES; at += Float.BYTES) {
      float a = left.get(JAVA_FLOAT_UNALIGNED, leftOffset + at);
      sums.set(JAVA_FLOAT_UNALIGNED, offset + at, a + right.get(JAVA_FLOAT_UNALIGNED, offset + at));
    }
    return sums;
  }

  /** Returns a slice, so that its own start is not that of its array. */
  private MemorySegment filled(boolean inArray, int offset) {
    MemorySegment segment = SegmentKinds.allocate(inArray ? FLOATS : NATIVE, 2 * BYTES).asSlice(16);
    for (int at = 0; at < BYTES; at += Float.BYTES) {
      segment.set(JAVA_FLOAT_UNALIGNED, offset + at, random.nextFloat());
    }
    return segment;
  }

  private static Kernel kernel(
      boolean mirrors, MemorySegment target, MemorySegment left, MemorySegment right) {
    Variant variant =
        new Variant(
            ReduceOp.SUM, true, mirrors, target.getClass(), left.getClass(), right.getClass());
    return (Kernel) variant.instantiate("Float32ArrayVector");
  }
}
