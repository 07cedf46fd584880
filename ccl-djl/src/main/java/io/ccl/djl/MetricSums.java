package io.ccl.djl;

import ai.djl.ndarray.NDList;
import ai.djl.training.evaluator.Evaluator;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Each evaluator's value, summed over samples. DJL's own accumulators cannot be combined between
 * ranks, since they hide their counts, and a loss counts batches rather than samples.
 */
final class MetricSums {
  private static final String ACCUMULATOR = "ccl/batch";

  private final List<Evaluator> evaluators;

  /** One for each evaluator, and then the number of samples. */
  private final double[] sums;

  MetricSums(List<Evaluator> evaluators) {
    this.evaluators = List.copyOf(evaluators);
    this.sums = new double[evaluators.size() + 1];
  }

  void add(NDList labels, NDList predictions, int samples) {
    for (int i = 0; i < evaluators.size(); i++) {
      Evaluator evaluator = evaluators.get(i);
      evaluator.addAccumulator(ACCUMULATOR);
      evaluator.resetAccumulator(ACCUMULATOR);
      evaluator.updateAccumulator(ACCUMULATOR, labels, predictions);
      sums[i] += (double) samples * evaluator.getAccumulator(ACCUMULATOR);
    }
    sums[evaluators.size()] += samples;
  }

  /** Returns the means over all ranks' samples by evaluator name, and starts again from zero. */
  Map<String, Double> takeMeans(Communicator world) {
    double[] totals = sums.clone();
    world.allReduce(totals, ReduceOp.SUM);
    Arrays.fill(sums, 0);
    Map<String, Double> means = new LinkedHashMap<>();
    for (int i = 0; i < evaluators.size(); i++) {
      means.put(evaluators.get(i).getName(), totals[i] / totals[evaluators.size()]);
    }
    return Collections.unmodifiableMap(means);
  }
}
