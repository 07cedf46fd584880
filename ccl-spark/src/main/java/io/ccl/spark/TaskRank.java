package io.ccl.spark;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.spi.Settings;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.BarrierTaskContext;

/** A barrier task as a rank, from joining to closing. Use it on the task's thread. */
final class TaskRank implements AutoCloseable {
  private static final Duration PEER_REPORT_TIME = Duration.ofSeconds(3);

  private final KillWatch watch;
  private final Communicator world;

  TaskRank(BarrierTaskContext task, StageSettings settings) {
    CclOptions.Builder options = settings.toBuilder();
    Duration timeout = Settings.of(options.build()).timeout();
    options
        .rank(task.partitionId())
        .worldSize(task.numPartitions())
        .rendezvous(own -> allGather(task, own, timeout));
    watch = new KillWatch(task);
    try {
      world = Ccl.join(options.build());
    } catch (Throwable e) {
      watch.close();
      throw e;
    }
    watch.onKill(() -> world.abort("Spark killed its task"));
  }

  Communicator world() {
    return world;
  }

  /** Tells the other ranks why this one stops. */
  void abort(Throwable failure) {
    String reason = "its Spark task threw an exception";
    try {
      reason = "its Spark task threw " + RankOutcome.describe(failure);
    } finally {
      world.abort(reason); // Even if building the reason ran out of memory.
    }
  }

  /**
   * Waits for Spark to kill this task. Spark reports only a stage's first failure, which should be
   * that of the peer that caused this one.
   */
  void letPeerReportFirst() {
    watch.awaitKill(PEER_REPORT_TIME);
  }

  @Override
  public void close() {
    try (watch) {
      world.close();
    }
  }

  /** Calls Spark's all-gather on another thread, since it takes no timeout. */
  private static List<byte[]> allGather(BarrierTaskContext task, byte[] own, Duration timeout) {
    FutureTask<String[]> all =
        new FutureTask<>(() -> task.allGather(Base64.getEncoder().encodeToString(own)));
    Thread.ofVirtual().name("ccl-spark-rendezvous").start(all);
    try {
      return Arrays.stream(all.get(timeout.toNanos(), TimeUnit.NANOSECONDS))
          .map(Base64.getDecoder()::decode)
          .toList();
    } catch (TimeoutException e) {
      throw new CclTimeoutException(
          List.of(), // Spark does not say which tasks are missing.
          ("rank %d waited %d s (CCL_TIMEOUT) for the other tasks of its Spark stage; a task never"
                  + " joins if its result is cached, so cache all partitions or none")
              .formatted(task.partitionId(), timeout.toSeconds()));
    } catch (ExecutionException e) {
      throw new CclException("the tasks cannot meet through Spark: " + e.getCause(), e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CclException("interrupted while meeting the other tasks through Spark", e);
    }
  }
}
