package io.ccl.algorithms;

import io.ccl.ReduceOp;
import io.ccl.algorithms.patterns.Algorithm;
import io.ccl.algorithms.patterns.CallSpec;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Plans a call for every rank, and times those plans on the {@link CostModel}. Thread-safe. */
final class Estimator {
  /** With more ranks, timing all algorithms would delay a call by seconds. */
  private static final int MAX_RANKS_TO_CHOOSE = 128;

  /** Schedules with more steps than this on all ranks together would take gigabytes. */
  private static final long MAX_STEPS = 3_000_000;

  /** The model is rough, so it overrules the built-in table only for a gain of this factor. */
  private static final double LEAST_GAIN = 1.25;

  private final Topology topology;
  private final Selection selection;
  private final Map<List<Object>, Map<Algorithm, Double>> timesBySizeClass =
      new ConcurrentHashMap<>();

  Estimator(Topology topology, Selection selection) {
    this.topology = topology;
    this.selection = selection;
  }

  /** Returns the microseconds of each algorithm that suits a call and can be modelled. */
  Map<Algorithm, Double> times(Shape shape, CallSpec call) {
    Map<Algorithm, Double> times = new EnumMap<>(Algorithm.class);
    Planner[] planners = new Planner[topology.size()];
    for (int rank = 0; rank < planners.length; rank++) {
      planners[rank] = new Planner(rank, topology, selection);
    }
    for (Algorithm algorithm : Algorithm.values()) {
      if (planners.length == 1 ? algorithm == Algorithm.LOCAL : algorithm.suits(call)) {
        Plan sample = planners[planners.length - 1].plan(shape, algorithm);
        if (steps(sample.schedules()[0]) * planners.length <= MAX_STEPS) {
          Schedule[] schedules = new Schedule[planners.length];
          for (int rank = 0; rank < schedules.length; rank++) {
            schedules[rank] = planners[rank].plan(shape, algorithm).schedules()[0];
          }
          double tiles = (double) shape.count() / sample.tileCount();
          times.put(algorithm, CostModel.time(schedules, tiles, topology, shape.type().byteSize()));
        }
      }
    }
    return times;
  }

  /**
   * Returns an algorithm that is clearly faster than the usual one, if links were measured. Calls
   * are modelled once for each power of two of their size, from root 0, and all ranks get the same
   * answer.
   */
  @Nullable Algorithm fasterOnMeasuredLinks(
      Shape shape, CallSpec call, long bytes, Algorithm usual) {
    ReduceOp op = shape.op();
    if (!topology.links().isMeasured()
        || topology.size() > MAX_RANKS_TO_CHOOSE
        || (op != null && op.recordLength() > 1)) {
      return null;
    }
    int width = shape.type().byteSize();
    long count = Math.max(1, Long.highestOneBit(bytes) / width);
    Map<Algorithm, Double> times =
        timesBySizeClass.computeIfAbsent(
            List.of(call.collective(), call.foldOrder(), call.finishes(), width, count),
            _ ->
                times(
                    new Shape(shape.collective(), shape.type(), op, count, List.of(), 0, false),
                    call));
    Map.Entry<Algorithm, Double> best =
        Collections.min(times.entrySet(), Map.Entry.comparingByValue());
    return best.getValue() * LEAST_GAIN < times.getOrDefault(usual, 0.0) ? best.getKey() : null;
  }

  private static long steps(Schedule schedule) {
    long steps = 0;
    for (Round round : schedule.rounds()) {
      steps += round.sends().length + round.receives().length + round.locals().length;
    }
    return steps;
  }
}
