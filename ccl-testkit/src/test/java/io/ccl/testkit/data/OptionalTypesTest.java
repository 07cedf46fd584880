package io.ccl.testkit.data;

import static io.ccl.DataType.FLOAT8_E4M3;
import static io.ccl.DataType.FLOAT8_E5M2;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.DataType;
import io.ccl.DataType.Float8E4M3;
import io.ccl.DataType.Float8E5M2;
import io.ccl.ReduceOp;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Checks the oracle against known values, and the API's conversions against the oracle. */
class OptionalTypesTest {
  @Test
  void theOracleHasThePublishedValues() {
    byte[] codes = {0x01, 0x08, 0x38, 0x7b, 0x7c, 0x7e, 0x7f, (byte) 0x80};
    double nan = Double.NaN;
    assertArrayEquals(
        new double[] {0x1p-9, 0x1p-6, 1, 352, 384, 448, nan, -0.0},
        OptionalTypes.decode(FLOAT8_E4M3, codes));
    assertArrayEquals(
        new double[] {0x1p-16, 0x1p-13, 0.5, 57344, Double.POSITIVE_INFINITY, nan, nan, -0.0},
        OptionalTypes.decode(FLOAT8_E5M2, codes));
    assertArrayEquals(
        new byte[] {0x7e, 0x7f, 0x7f, 0, 2},
        OptionalTypes.encode(FLOAT8_E4M3, new double[] {464, 465, -465, 0x1p-10, 0x3p-10}));
    assertArrayEquals(
        new byte[] {0x7b, 0x7c, (byte) 0xfc},
        OptionalTypes.encode(FLOAT8_E5M2, new double[] {61439, 61440, -1e30}));
  }

  @Test
  void theOracleMultipliesComplexNumbers() {
    DataType<?> type = DataType.COMPLEX64;
    List<byte[]> factors =
        List.of(
            OptionalTypes.encode(type, new double[] {1, 2}),
            OptionalTypes.encode(type, new double[] {3, 4}));
    assertArrayEquals(
        new double[] {-5, 10},
        OptionalTypes.decode(type, OptionalTypes.fold(type, ReduceOp.PRODUCT, factors, 2)));
  }

  @Test
  void everyByteWidensAsInTheOracle() {
    for (int code = 0; code < 256; code++) {
      byte[] bits = {(byte) code};
      assertEquals(OptionalTypes.decode(FLOAT8_E4M3, bits)[0], Float8E4M3.toFloat(bits[0]));
      assertEquals(OptionalTypes.decode(FLOAT8_E5M2, bits)[0], Float8E5M2.toFloat(bits[0]));
    }
  }

  /** Every value and every tie of both types is a bfloat16, so these floats surround them all. */
  @Test
  void everyBfloat16AndItsNeighboursNarrowAsInTheOracle() {
    double[] values =
        IntStream.range(0, 3 << 16)
            .mapToDouble(i -> Float.intBitsToFloat(((i / 3) << 16) + i % 3 - 1))
            .toArray();
    byte[] e4m3 = OptionalTypes.encode(FLOAT8_E4M3, values);
    byte[] e5m2 = OptionalTypes.encode(FLOAT8_E5M2, values);
    for (int i = 0; i < values.length; i++) {
      float value = (float) values[i];
      assertEquals(e4m3[i], Float8E4M3.fromFloat(value), () -> "E4M3 of " + value);
      assertEquals(e5m2[i], Float8E5M2.fromFloat(value), () -> "E5M2 of " + value);
    }
  }
}
