package io.ccl.cli.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BenchOracleTest {
  private static final int RANKS = 3;

  static <T> BenchCase<T> newCase(
      Communicator world, Workload<T> workload, BufferPlacement placement, int count) {
    long total = (long) count * workload.operation().blocks(world.size());
    return new BenchCase<>(
        world,
        workload,
        placement,
        total * workload.type().byteSize(),
        BufferSource.NATIVE.make(world, Arena.ofAuto(), workload.type(), total),
        BufferSource.ARRAY.make(world, Arena.ofAuto(), workload.type(), total));
  }

  @Test
  void itAgreesWithCclOnEveryTypeAndOperator() {
    Ccl.run(
        RANKS,
        world -> {
          for (BenchOperation operation :
              List.of(BenchOperation.ALL_REDUCE, BenchOperation.EXCLUSIVE_SCAN)) {
            for (DataType<?> type : BenchElements.TYPES) {
              for (ReduceOp op : ReduceOp.values()) {
                if (operation.accepts(op, type)) {
                  Workload<?> workload = new Workload<>(operation, type, op, 0);
                  BenchCase<?> call = newCase(world, workload, BufferPlacement.IN_PLACE, 300);
                  assertEquals(0, new BenchOracle(call).check(), workload.toString());
                }
              }
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource(value = BenchOperation.class, names = "BARRIER", mode = EnumSource.Mode.EXCLUDE)
  void itPassesARightResultAndCountsOneWrongBit(BenchOperation operation) {
    Ccl.run(
        RANKS,
        world -> {
          for (BufferPlacement placement : BufferPlacement.values()) {
            if (operation.has(placement)) {
              Workload<Float> workload =
                  new Workload<>(operation, DataType.FLOAT32, ReduceOp.SUM, 1);
              BenchCase<Float> call = newCase(world, workload, placement, 9001);
              BenchOracle oracle = new BenchOracle(call);
              assertEquals(0, oracle.check(), placement.toString());
              MemorySegment out = call.out.asSegment();
              long last = call.out.count() - 1;
              BenchElements.set(
                  out, Float.BYTES, last, BenchElements.get(out, Float.BYTES, last) ^ 1);
              assertEquals(operation.hasOutput(world.rank(), 1) ? 1 : 0, oracle.countWrong());
            }
          }
        });
  }

  @Test
  void itNoticesACallThatDidNothing() {
    Ccl.run(
        RANKS,
        world -> {
          for (BufferPlacement placement : BufferPlacement.values()) {
            var workload =
                new Workload<>(BenchOperation.ALL_REDUCE, DataType.FLOAT16, ReduceOp.AVG, 0);
            BenchOracle oracle = new BenchOracle(newCase(world, workload, placement, 1000));
            oracle.prepare();
            assertTrue(oracle.countWrong() > 900);
          }
        });
  }
}
