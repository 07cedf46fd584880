package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DataType.Float8E4M3;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Worked examples and refusals for bool, complex and 8-bit floats. The kit has the arithmetic. */
class OptionalTypesTest {
  @Test
  void anEightBitSumRoundsOnceAndOverflowsToNaN() {
    float[][] byRank = {{16, 448, 448}, {1, 448, 448}, {1, -448, 0}};
    Ccl.run(
        3,
        world -> {
          byte[] bits = new byte[3];
          for (int i = 0; i < bits.length; i++) {
            bits[i] = Float8E4M3.fromFloat(byRank[world.rank()][i]);
          }
          world.allReduce(
              DeviceBuffer.wrap(DataType.FLOAT8_E4M3, MemorySegment.ofArray(bits)), ReduceOp.SUM);
          assertEquals(18, Float8E4M3.toFloat(bits[0]));
          assertEquals(448, Float8E4M3.toFloat(bits[1]));
          assertEquals(0x7f, bits[2]);
        });
  }

  @Test
  void anyByteButZeroIsTrue() {
    Ccl.run(
        2,
        world -> {
          byte[] flags = world.rank() == 0 ? new byte[] {2, 0, -128} : new byte[] {1, 4, -128};
          long[] where = {world.rank(), world.rank(), world.rank()};
          DeviceBuffer<Boolean> copy =
              DeviceBuffer.wrap(DataType.BOOL, MemorySegment.ofArray(flags.clone()));
          world.allReduce(
              DeviceBuffer.wrap(DataType.BOOL, MemorySegment.ofArray(flags)), ReduceOp.AND);
          world.allReduceWithLocation(copy, DeviceBuffer.wrap(where), ReduceOp.MAX);
          assertArrayEquals(new byte[] {1, 0, 1}, flags);
          assertArrayEquals(new long[] {0, 1, 0}, where);
        });
  }

  @Test
  void refusalsSayWhatToUse() {
    Ccl.run(
        1,
        world -> {
          DeviceBuffer<?> complex = world.allocate(DataType.COMPLEX128, 1);
          refused("complex types take SUM", () -> world.allReduce(complex, ReduceOp.MAX));
          refused(
              "complex types take SUM",
              () ->
                  world.allReduceWithLocation(
                      complex, DeviceBuffer.wrap(new long[1]), ReduceOp.MIN));
          refused(
              "bool takes AND",
              () -> world.allReduce(world.allocate(DataType.BOOL, 1), ReduceOp.AVG));
          var data = world.allocate(DataType.FLOAT8_E5M2, 1);
          var residual = world.allocate(DataType.FLOAT8_E5M2, 1);
          refused(
              "cannot hold a residual",
              () -> world.allReduceCompressed(data, ReduceOp.SUM, Compressor.int8(), residual));
        });
  }

  private static void refused(String text, Executable call) {
    String message = assertThrows(IllegalArgumentException.class, call).getMessage();
    assertTrue(message.contains(text), message);
  }
}
