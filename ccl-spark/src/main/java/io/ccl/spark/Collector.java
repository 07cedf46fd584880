package io.ccl.spark;

import io.ccl.CclException;
import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.spark.FutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.collection.Iterator;
import scala.concurrent.ExecutionContext;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/**
 * Runs a job from the driver, until all ranks have a result or one fails without blaming a peer.
 */
final class Collector<R extends @Nullable Object> {
  private static final long POLL_SECONDS = 1;

  private final Map<Integer, RankOutcome<R>> outcomes = new ConcurrentSkipListMap<>();
  private final CountDownLatch decided = new CountDownLatch(1);

  private Collector() {}

  /** Takes an RDD with one outcome in each partition. */
  static <R extends @Nullable Object> List<R> collect(JavaRDD<RankOutcome<R>> rdd) {
    Collector<R> collector = new Collector<>();
    FutureAction<?> job = collector.submit(rdd);
    try {
      // The callback that counts down runs on a thread of Spark's, where it may fail to allocate.
      while (!collector.decided.await(POLL_SECONDS, TimeUnit.SECONDS)) {
        if (job.isCompleted()) {
          break;
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CclException("interrupted while waiting for the ranks; their job is cancelled", e);
    } finally {
      if (!job.isCompleted()) {
        job.cancel();
      }
    }
    return collector.results(failureOf(job));
  }

  private FutureAction<?> submit(JavaRDD<RankOutcome<R>> rdd) {
    List<Object> partitions =
        IntStream.range(0, rdd.getNumPartitions()).<Object>mapToObj(i -> i).toList();
    FutureAction<BoxedUnit> job =
        rdd.context()
            .submitJob(
                rdd.rdd(),
                new First<RankOutcome<R>>(),
                CollectionConverters.asScala(partitions).toSeq(),
                this::take,
                () -> BoxedUnit.UNIT);
    job.onComplete(
        _ -> {
          decided.countDown();
          return BoxedUnit.UNIT;
        },
        ExecutionContext.fromExecutor(Runnable::run));
    return job;
  }

  private BoxedUnit take(Object rank, RankOutcome<R> outcome) {
    outcomes.put((Integer) rank, outcome);
    if (outcome.failed() && !outcome.blamesPeer()) {
      decided.countDown();
    }
    return BoxedUnit.UNIT;
  }

  private static @Nullable Throwable failureOf(FutureAction<?> job) {
    return job.isCompleted() && job.value().get().isFailure()
        ? job.value().get().failed().get()
        : null;
  }

  private List<R> results(@Nullable Throwable ofJob) {
    Optional<Map.Entry<Integer, RankOutcome<R>>> first =
        outcomes.entrySet().stream()
            .filter(entry -> entry.getValue().failed())
            .min(Comparator.comparing(entry -> entry.getValue().blamesPeer()));
    if (first.isPresent() && (ofJob == null || !first.get().getValue().blamesPeer())) {
      Throwable cause = first.get().getValue().exception();
      throw new CclException(
          "rank " + first.get().getKey() + " threw " + RankOutcome.describe(cause), cause);
    }
    if (ofJob != null) {
      throw new CclException("the ranks' Spark job failed: " + ofJob.getMessage(), ofJob);
    }
    return outcomes.values().stream().<R>map(RankOutcome::value).toList();
  }

  private record First<V>() implements Function1<Iterator<V>, V>, Serializable {
    @Override
    public V apply(Iterator<V> values) {
      return values.next();
    }
  }
}
