package io.ccl.spark;

import io.ccl.CclException;
import io.ccl.CclOptions;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.TaskFailureListener;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.reflect.ClassTag;

/**
 * Turns an RDD's partitions into ranks, which run at the same time as a barrier stage.
 *
 * {@snippet :
 * List<Long> totals = CclSpark.run(numbers, (world, rows) -> {
 *   long sum = 0;
 *   while (rows.hasNext()) {
 *     sum += rows.next();
 *   }
 *   return world.allReduce(sum, ReduceOp.SUM);
 * });
 * }
 *
 * <p>{@link CclDataset} does the same for a {@code Dataset} or a DataFrame.
 *
 * <p>The cluster needs a task slot for each partition; if its settings rule that out, the call
 * throws a {@link CclException} at once. The ranks meet through Spark, with a token made on the
 * driver, and those on one host share memory. Cancelling the job ends their waits. Any number of
 * jobs may run at once.
 *
 * <p>Only the settings that have a text form reach the executors. Options that hold a backend
 * instance or an {@code SSLContext}, or that set the rank, the world size or the rendezvous, are
 * refused with an {@link IllegalArgumentException}.
 */
public final class CclSpark {
  private CclSpark() {}

  /** As {@link #run(JavaRDD, CclOptions, RankFunction)}, with default options. */
  public static <T, R extends @Nullable Object> List<R> run(
      JavaRDD<T> rdd, RankFunction<T, R> body) {
    return run(rdd, CclOptions.builder().build(), body);
  }

  /**
   * Runs the body once per partition, and returns the results in rank order. The first rank that
   * throws ends the job, as does an interrupt. Nothing is retried, and the context stays usable.
   *
   * @throws CclException whose cause is that rank's own exception, or else Spark's
   */
  public static <T, R extends @Nullable Object> List<R> run(
      JavaRDD<T> rdd, CclOptions options, RankFunction<T, R> body) {
    Objects.requireNonNull(body, "body");
    StageSettings settings = new StageSettings(options);
    return Collector.collect(
        asBarrier(rdd).mapPartitions(rows -> List.of(attempt(settings, body, rows)).iterator()));
  }

  /** As {@link #mapPartitions(JavaRDD, CclOptions, RankFunction)}, with default options. */
  public static <T, R> JavaRDD<R> mapPartitions(JavaRDD<T> rdd, RankFunction<T, Iterator<R>> body) {
    return mapPartitions(rdd, CclOptions.builder().build(), body);
  }

  /**
   * Returns an RDD of the rows that the body returns for each partition. The communicator is open
   * until the task ends, so the returned iterator may use it.
   *
   * <p>Failures are Spark's to handle. If a shuffle follows, it retries the whole stage, whose
   * ranks meet afresh. Otherwise the action fails, with the rank's exception in its message.
   *
   * <p>Like every {@code JavaRDD} that Java code makes, the result does not know its element type,
   * so in Scala its {@code rdd.collect()} throws a {@link ClassCastException}. Scala programs call
   * {@link #mapPartitionsAs(RDD, RankFunction, ClassTag)} instead.
   */
  public static <T, R> JavaRDD<R> mapPartitions(
      JavaRDD<T> rdd, CclOptions options, RankFunction<T, Iterator<R>> body) {
    Objects.requireNonNull(body, "body");
    StageSettings settings = new StageSettings(options);
    return asBarrier(rdd).mapPartitions(rows -> body.apply(joinForTask(settings).world(), rows));
  }

  /** As {@link #mapPartitionsAs(RDD, RankFunction, ClassTag, CclOptions)}, with default options. */
  public static <T, R> RDD<R> mapPartitionsAs(
      RDD<T> rdd, RankFunction<T, Iterator<R>> body, ClassTag<R> resultType) {
    return mapPartitionsAs(rdd, body, resultType, CclOptions.builder().build());
  }

  /**
   * As {@link #mapPartitions(JavaRDD, CclOptions, RankFunction)}, for Scala. The options come last
   * so that Scala can infer the types of the body's parameters.
   *
   * @param resultType such as {@code classTag[Long]}
   */
  public static <T, R> RDD<R> mapPartitionsAs(
      RDD<T> rdd, RankFunction<T, Iterator<R>> body, ClassTag<R> resultType, CclOptions options) {
    Objects.requireNonNull(resultType, "resultType");
    return mapPartitions(rdd.toJavaRDD(), options, body)
        .rdd()
        .mapPartitions(new Identity<>(), false, resultType);
  }

  private static <T, R extends @Nullable Object> RankOutcome<R> attempt(
      StageSettings settings, RankFunction<T, R> body, Iterator<T> rows) throws Exception {
    BarrierTaskContext task = BarrierTaskContext.get();
    try (TaskRank rank = new TaskRank(task, settings)) {
      try {
        return RankOutcome.success(body.apply(rank.world(), rows));
      } catch (Throwable e) {
        rank.abort(e);
        throw e;
      }
    } catch (Throwable e) {
      // Spark must see these: it replaces an executor whose JVM is out of memory or broken, and
      // computes a lost shuffle file again.
      if (task.isInterrupted()
          || (e instanceof VirtualMachineError && !(e instanceof StackOverflowError))
          || e.getClass().getSimpleName().equals("FetchFailedException")) {
        throw e;
      }
      // Return the exception as a result, since Spark keeps only the text of a barrier task's.
      return RankOutcome.failure(e);
    }
  }

  private static TaskRank joinForTask(StageSettings settings) {
    BarrierTaskContext task = BarrierTaskContext.get();
    TaskRank rank = new TaskRank(task, settings);
    task.addTaskFailureListener(
        (TaskFailureListener)
            (_, failure) -> {
              rank.abort(failure);
              if (RankOutcome.blamesPeer(failure)) {
                rank.letPeerReportFirst();
              }
            });
    task.addTaskCompletionListener((TaskCompletionListener) _ -> rank.close());
    return rank;
  }

  /** One barrier step makes its whole stage a barrier stage, the Java API's steps included. */
  private static <T> JavaRDD<T> asBarrier(JavaRDD<T> rdd) {
    TaskSlots.check(rdd);
    return rdd.wrapRDD(rdd.rdd().barrier().mapPartitions(new Identity<>(), true, rdd.classTag()));
  }

  private record Identity<V>() implements Function1<V, V>, Serializable {
    @Override
    public V apply(V value) {
      return value;
    }
  }
}
