package io.ccl.djl;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Parameter;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * BatchNorm's running means and variances. They have no gradient, and each rank's forward pass
 * moves them towards its own samples.
 */
final class RunningStatistics {
  private final Replica replica;
  private final List<Parameter> statistics;

  /** The sums are made here, so that a call that fails leaves the statistics as they were. */
  private final double[] sums;

  RunningStatistics(Replica replica) {
    this.replica = replica;
    this.statistics = replica.parameters(RunningStatistics::isStatistic);
    long count = 0;
    for (Parameter statistic : statistics) {
      DataType<?> type = Tensors.realType(statistic.getArray(), replica.name(statistic));
      if (type != DataType.FLOAT32 && type != DataType.FLOAT64) {
        throw new IllegalArgumentException(
            replica.name(statistic) + " holds " + type + ", but must hold float32 or float64");
      }
      count += statistic.getArray().size();
    }
    this.sums = new double[Math.toIntExact(count)];
  }

  /** Replaces each statistic by its mean over the ranks, whose weights add up to 1. */
  void average(Communicator world, double weight) {
    if (sums.length == 0) {
      return;
    }
    forEachElement(
        (memory, index, isDouble, at) ->
            sums[at] =
                weight
                    * (isDouble
                        ? memory.getAtIndex(JAVA_DOUBLE_UNALIGNED, index)
                        : memory.getAtIndex(JAVA_FLOAT_UNALIGNED, index)));
    world.allReduce(sums, ReduceOp.SUM);
    forEachElement(
        (memory, index, isDouble, at) -> {
          if (isDouble) {
            memory.setAtIndex(JAVA_DOUBLE_UNALIGNED, index, sums[at]);
          } else {
            memory.setAtIndex(JAVA_FLOAT_UNALIGNED, index, (float) sums[at]);
          }
        });
  }

  private interface ElementAction {
    void apply(MemorySegment memory, long index, boolean isDouble, int indexInSums);
  }

  private void forEachElement(ElementAction action) {
    int at = 0;
    for (Parameter statistic : statistics) {
      NDArray array = statistic.getArray();
      MemorySegment memory = Tensors.memory(array, replica.name(statistic));
      int width = array.getDataType().getNumOfBytes();
      for (long index = 0; index < memory.byteSize() / width; index++) {
        action.apply(memory, index, width == Double.BYTES, at++);
      }
    }
  }

  private static boolean isStatistic(Parameter parameter) {
    return parameter.getType() == Parameter.Type.RUNNING_MEAN
        || parameter.getType() == Parameter.Type.RUNNING_VAR;
  }
}
