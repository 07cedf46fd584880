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

class OracleTest {
  private static final int RANKS = 3;

  static <T> Case<T> newCase(
      Communicator world, Workload<T> workload, Placement placement, int count) {
    long total = (long) count * workload.operation().blocks(world.size());
    return new Case<>(
        world,
        workload,
        placement,
        total * workload.type().byteSize(),
        Memory.NATIVE.make(world, Arena.ofAuto(), workload.type(), total),
        Memory.ARRAY.make(world, Arena.ofAuto(), workload.type(), total));
  }

  @Test
  void itAgreesWithCclOnEveryTypeAndOperator() {
    Ccl.run(
        RANKS,
        world -> {
          for (Operation operation : List.of(Operation.ALL_REDUCE, Operation.EXCLUSIVE_SCAN)) {
            for (DataType<?> type : DataType.values()) {
              for (ReduceOp op : ReduceOp.values()) {
                if (operation.accepts(op, type)) {
                  Workload<?> workload = new Workload<>(operation, type, op, 0);
                  Case<?> call = newCase(world, workload, Placement.IN_PLACE, 300);
                  assertEquals(0, new Oracle(call).check(), workload.toString());
                }
              }
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource(value = Operation.class, names = "BARRIER", mode = EnumSource.Mode.EXCLUDE)
  void itPassesARightResultAndCountsOneWrongBit(Operation operation) {
    Ccl.run(
        RANKS,
        world -> {
          for (Placement placement : Placement.values()) {
            if (operation.has(placement)) {
              Workload<Float> workload =
                  new Workload<>(operation, DataType.FLOAT32, ReduceOp.SUM, 1);
              Case<Float> call = newCase(world, workload, placement, 9001);
              Oracle oracle = new Oracle(call);
              assertEquals(0, oracle.check(), placement.toString());
              MemorySegment out = call.out.asSegment();
              long last = call.out.count() - 1;
              Elements.set(out, Float.BYTES, last, Elements.get(out, Float.BYTES, last) ^ 1);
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
          for (Placement placement : Placement.values()) {
            var workload = new Workload<>(Operation.ALL_REDUCE, DataType.FLOAT16, ReduceOp.AVG, 0);
            Oracle oracle = new Oracle(newCase(world, workload, placement, 1000));
            oracle.prepare();
            assertTrue(oracle.countWrong() > 900);
          }
        });
  }
}
