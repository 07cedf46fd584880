package io.ccl.tests.api;

import static io.ccl.tests.api.TrialContext.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Dispatch;
import io.ccl.ExpertRouter;
import java.util.Arrays;
import java.util.stream.DoubleStream;

/** Trials of dispatch and combine, with ranks and experts that have no rows. */
final class ExpertTrials {
  private ExpertTrials() {}

  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Batch(double[] rows, int[] experts, float[] weights, int choices) {
    double[] row(int choice, int width) {
      return Arrays.copyOfRange(rows, choice / choices * width, (choice / choices + 1) * width);
    }
  }

  static <T, R> void roundTrip(TrialContext context, DataType<T> type, DataType<R> resultType) {
    int experts = context.shared.nextInt(1, 3 * context.size);
    int width = context.shared.nextInt(1, 40);
    try (ExpertRouter router = ExpertRouter.open(context.world, experts, width)) {
      long[] shares = context.world.shardCounts(experts);
      assertEquals(Numbers.offset(shares, context.rank), router.firstExpert());
      assertEquals(shares[context.rank], router.endExpert() - router.firstExpert());
      for (int repeat = 0; repeat < 2; repeat++) {
        Batch[] first = draw(context, experts, width);
        Batch[] second = draw(context, experts, width);
        try (Dispatch<T> one = dispatch(context, router, type, first);
            Dispatch<T> other = dispatch(context, router, type, second)) {
          check(context, router, width, one, first, resultType);
          check(context, router, width, other, second, resultType);
          assertThrows(IllegalArgumentException.class, () -> one.rows(router.endExpert()));
        }
      }
      DeviceBuffer<T> row = context.output(type, width);
      assertThrows(
          IllegalArgumentException.class,
          () -> router.dispatch(row, new int[] {experts}, new float[1]));
      assertThrows(
          IllegalArgumentException.class, () -> router.dispatch(row, new int[2], new float[1]));
    }
  }

  private static Batch[] draw(TrialContext context, int experts, int width) {
    Batch[] batches = new Batch[context.size];
    for (int rank = 0; rank < batches.length; rank++) {
      int rows = Math.max(0, context.shared.nextInt(-10, 40));
      int choices = context.shared.nextInt(1, 4);
      float[] weights = new float[rows * choices];
      for (int i = 0; i < weights.length; i++) {
        weights[i] = context.shared.nextInt(-2, 3) / 2f;
      }
      int[] chosen = context.shared.ints(weights.length, ExpertRouter.NO_EXPERT, experts).toArray();
      batches[rank] = new Batch(context.small((long) rows * width), chosen, weights, choices);
    }
    return batches;
  }

  private static <T> Dispatch<T> dispatch(
      TrialContext context, ExpertRouter router, DataType<T> type, Batch[] batches) {
    Batch own = batches[context.rank];
    return router.dispatch(context.buffer(type, own.rows), own.experts, own.weights);
  }

  /** Expert e adds e to its rows. All numbers are exact in every type. */
  private static <R> void check(
      TrialContext context,
      ExpertRouter router,
      int width,
      Dispatch<?> routed,
      Batch[] batches,
      DataType<R> type) {
    DoubleStream.Builder results = DoubleStream.builder();
    for (int expert = router.firstExpert(); expert < router.endExpert(); expert++) {
      DoubleStream.Builder rows = DoubleStream.builder();
      for (Batch batch : batches) {
        for (int choice = 0; choice < batch.experts.length; choice++) {
          if (batch.experts[choice] == expert) {
            Arrays.stream(batch.row(choice, width)).forEach(rows);
          }
        }
      }
      double[] expected = rows.build().toArray();
      expect(expected, routed.rows(expert));
      assertEquals(expected.length / width, routed.rowCount(expert));
      for (double value : expected) {
        results.add(value + expert);
      }
    }
    Batch own = batches[context.rank];
    double[] sums = new double[own.rows.length];
    for (int choice = 0; choice < own.experts.length; choice++) {
      for (int i = 0; own.experts[choice] != ExpertRouter.NO_EXPERT && i < width; i++) {
        int at = choice / own.choices * width + i;
        sums[at] += own.weights[choice] * (own.rows[at] + own.experts[choice]);
      }
    }
    DeviceBuffer<R> out = context.output(type, sums.length);
    routed.combine(context.buffer(type, results.build().toArray()), out);
    assertArrayEquals(sums, Numbers.read(out), 0);
  }
}
