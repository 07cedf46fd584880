package io.ccl.spark;

import io.ccl.ReduceOp;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * The loop of iterative learning, done both ways: each partition makes a vector from the model, and
 * their sum is the next model. Times are the driver's, so ccl's include starting and joining.
 */
final class IteratedSumBenchmark {
  private static final int RANKS = 2;

  private IteratedSumBenchmark() {}

  /** Takes pairs of a vector length and a number of iterations. */
  public static void main(String[] arguments) throws IOException {
    SparkConf conf = new SparkConf().set("spark.driver.maxResultSize", "0");
    try (JavaSparkContext spark = LocalCluster.start(1, 2048, conf)) {
      JavaRDD<Integer> parts = spark.parallelize(List.of(1, 2), RANKS);
      System.out.printf(
          "the executors' first 2,000 steps of 16 KiB: %.1f us each%n", microsPerColdStep(parts));
      withCcl(parts, 100_000, 10);
      withSpark(spark, parts, 100_000, 10);
      System.out.println("  elements iterations   spark ms     ccl ms    ratio  (per iteration)");
      for (int i = 0; i + 1 < arguments.length; i += 2) {
        compare(spark, parts, Integer.parseInt(arguments[i]), Integer.parseInt(arguments[i + 1]));
      }
    }
  }

  /** The loop of {@code benchmarks/compare programs cold}, on an array. */
  private static double microsPerColdStep(JavaRDD<Integer> parts) {
    return CclSpark.run(
            parts,
            (world, _) -> {
              float[] source = new float[4096];
              float[] data = source.clone();
              float[] sink = source.clone();
              world.barrier();
              long start = System.nanoTime();
              for (int i = 0; i < 2000; i++) {
                System.arraycopy(source, 0, data, 0, data.length);
                world.allReduce(data, ReduceOp.SUM);
                System.arraycopy(data, 0, sink, 0, data.length);
              }
              return world.allReduce((System.nanoTime() - start) / 1e3 / 2000, ReduceOp.MAX);
            })
        .getFirst();
  }

  private static void compare(
      JavaSparkContext spark, JavaRDD<Integer> parts, int length, int iterations) {
    long start = System.nanoTime();
    double[] expected = withSpark(spark, parts, length, iterations);
    long middle = System.nanoTime();
    double[] actual = withCcl(parts, length, iterations);
    double cclMillis = (System.nanoTime() - middle) / 1e6 / iterations;
    double sparkMillis = (middle - start) / 1e6 / iterations;
    if (!Arrays.equals(expected, actual)) {
      throw new AssertionError("the two models differ");
    }
    System.out.printf(
        "%10d %10d %10.1f %10.1f %7.1fx%n",
        length, iterations, sparkMillis, cclMillis, sparkMillis / cclMillis);
  }

  private static double[] withCcl(JavaRDD<Integer> parts, int length, int iterations) {
    return CclSpark.run(
            parts,
            (world, rows) -> {
              int part = rows.next();
              double[] model = new double[length];
              for (int i = 0; i < iterations; i++) {
                contribute(part, model, model);
                world.allReduce(model, ReduceOp.SUM);
              }
              return world.rank() == 0 ? model : null;
            })
        .getFirst();
  }

  private static double[] withSpark(
      JavaSparkContext spark, JavaRDD<Integer> parts, int length, int iterations) {
    double[] model = new double[length];
    for (int i = 0; i < iterations; i++) {
      Broadcast<double[]> shared = spark.broadcast(model);
      // An empty zero value, so that Spark does not ship a vector of zeros with each task.
      model =
          parts.treeAggregate(
              new double[0],
              (sum, part) -> add(sum, contribute(part, shared.value(), new double[length])),
              IteratedSumBenchmark::add);
      shared.destroy();
    }
    return model;
  }

  private static double[] contribute(int part, double[] model, double[] vector) {
    for (int i = 0; i < model.length; i++) {
      vector[i] = 0.4 * model[i] + (double) part * i;
    }
    return vector;
  }

  private static double[] add(double[] sum, double[] vector) {
    if (sum.length == 0) {
      return vector;
    }
    for (int i = 0; i < vector.length; i++) {
      sum[i] += vector[i];
    }
    return sum;
  }
}
