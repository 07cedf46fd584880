package io.ccl.testkit.data;

import static io.ccl.DataType.BFLOAT16;
import static io.ccl.DataType.FLOAT16;
import static io.ccl.DataType.FLOAT32;
import static io.ccl.DataType.INT64;
import static io.ccl.DataType.INT8;
import static io.ccl.DataType.UINT64;
import static io.ccl.DataType.UINT8;
import static io.ccl.ReduceOp.AVG;
import static io.ccl.ReduceOp.MAX;
import static io.ccl.ReduceOp.MIN;
import static io.ccl.ReduceOp.PRODUCT;
import static io.ccl.ReduceOp.SUM;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/**
 * Checks the oracle against known bit patterns, and that each kind of test data has the properties
 * that {@link Values} states.
 */
class OracleTest {
  @Test
  void foldsIntegersByTheirWidthAndSignedness() {
    assertEquals(0x80, fold(INT8, SUM, 0x7f, 1));
    assertEquals(0x80, fold(INT8, MIN, 0x80, 1));
    assertEquals(1, fold(UINT8, MIN, 0x80, 1));
    assertEquals(0xff, fold(INT8, AVG, 0xfd, 0), "-3 / 2 truncates to -1");
    assertEquals(Long.MAX_VALUE, fold(UINT64, AVG, -1, 0));
    assertEquals(Long.MAX_VALUE, fold(INT64, MIN));
    assertEquals(0xff, fold(UINT8, MIN));
  }

  @Test
  void foldsFloatsAsJavaDoes() {
    assertEquals(0x80000000L, fold(FLOAT32, MIN, 0, 0x80000000L), "-0.0 is below 0.0");
    assertEquals(
        0x7fc00000L, fold(FLOAT32, MAX, 0x3f800000L, 0xffc12345L), "NaN wins, and is canonical");
    assertEquals(
        0x4b800000L, fold(FLOAT32, SUM, 0x4b800000L, 0x3f800000L, 0x3f800000L), "2^24 + 1 + 1");
    assertEquals(
        0x4401, fold(BFLOAT16, SUM, 0x4400, 0x3f80, 0x3f80, 0x3f80, 0x3f80), "512 + 4 x 1");
    assertEquals(0x4400, fold(BFLOAT16, SUM, 0x4400, 0x4000), "514 ties to the even 512");
    assertEquals(0x7a1a, fold(FLOAT16, AVG, 0x7a1a, 0x7a1a, 0x7a1a), "49984 on three ranks");
    assertEquals(0xfc00, fold(FLOAT16, MAX));
  }

  @Test
  void isNearAcceptsRoundingErrorsButNotAMissingRank() {
    long[] operands = {0x3f800000L, 0x40000000L, 0x40400000L};
    assertTrue(Oracle.isNear(FLOAT32, SUM, i -> operands[i], 3, 0x40c00001L));
    assertFalse(Oracle.isNear(FLOAT32, SUM, i -> operands[i], 3, 0x40a00000L));
    assertFalse(Oracle.isNear(FLOAT32, SUM, i -> operands[i], 3, 0x7fc00000L));
  }

  @Test
  void onlyRoughDataDependsOnOrder() {
    for (DataType<?> type : ElementBits.TYPES) {
      for (ReduceOp op : List.of(SUM, PRODUCT, AVG)) {
        assertFalse(dependsOnOrder(new Data(type, op, Values.EXACT, 64, 1)), type + " " + op);
        assertFalse(dependsOnOrder(new Data(type, op, Values.SPECIAL, 64, 1)), type + " " + op);
      }
    }
    assertTrue(dependsOnOrder(new Data(FLOAT32, SUM, Values.ROUGH, 3, 1)));
  }

  private static boolean dependsOnOrder(Data data) {
    int ranks = data.ranks();
    return LongStream.range(0, 500)
        .anyMatch(
            i ->
                data.fold(ranks, i)
                    != Oracle.fold(
                        data.type(),
                        data.op(),
                        rank -> data.at(ranks - 1 - rank, i),
                        ranks,
                        ranks));
  }

  private static long fold(DataType<?> type, ReduceOp op, long... bits) {
    return Oracle.fold(type, op, i -> bits[i], bits.length, bits.length);
  }
}
