package io.ccl.cli.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LoopTest {
  @ParameterizedTest
  @EnumSource(names = {"ALL_REDUCE", "REDUCE", "ALL_GATHER", "ALL_TO_ALL", "SCAN"})
  void everyCacheLineOfTheInputDiffersFromCallToCall(BenchOperation operation) {
    Ccl.run(
        2,
        world -> {
          var workload = new Workload<>(operation, DataType.FLOAT32, ReduceOp.SUM, 0);
          BenchCase<Float> call =
              BenchOracleTest.newCase(world, workload, operation.usualPlacement(), 100);
          Loop loop = new Loop(call, true, false);
          loop.reset();
          for (int i = 0; i < 5; i++) {
            byte[] before = call.in.asSegment().toArray(ValueLayout.JAVA_BYTE);
            loop.repeat(1);
            byte[] after = call.in.asSegment().toArray(ValueLayout.JAVA_BYTE);
            for (int from = 0; from < after.length; from += 64) {
              int to = Math.min(after.length, from + 64);
              assertNotEquals(-1, Arrays.mismatch(before, from, to, after, from, to));
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"ALL_REDUCE", "SCAN"})
  void repeatedReductionsStayFiniteAndPositive(BenchOperation operation) {
    Ccl.run(
        4,
        world -> {
          for (DataType<?> type : List.of(DataType.FLOAT16, DataType.BFLOAT16, DataType.FLOAT32)) {
            for (ReduceOp op : List.of(ReduceOp.SUM, ReduceOp.PRODUCT)) {
              Workload<?> workload = new Workload<>(operation, type, op, 0);
              BenchCase<?> call =
                  BenchOracleTest.newCase(world, workload, BufferPlacement.IN_PLACE, 8);
              Loop loop = new Loop(call, true, false);
              loop.reset();
              for (int i = 0; i < 8 * 130; i++) {
                loop.repeat(i % 8 == 0 ? 1 : 0);
                long bits = BenchElements.get(call.in.asSegment(), type.byteSize(), i % 8);
                double value = BenchElements.decode(type, bits);
                assertTrue(Double.isFinite(value) && value >= 0x1p-13, workload + ": " + value);
              }
            }
          }
        });
  }

  @Test
  void percentilesTakeTheNearestRank() {
    double[] values = IntStream.rangeClosed(1, 200).mapToDouble(i -> 201 - i).toArray();
    assertEquals(100, Stopwatch.percentile(values, 50));
    assertEquals(198, Stopwatch.percentile(values, 99));
    assertEquals(5, Stopwatch.percentile(new double[] {9, 1, 5}, 50));
  }
}
