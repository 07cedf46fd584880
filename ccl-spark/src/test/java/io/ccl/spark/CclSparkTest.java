package io.ccl.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import javax.net.ssl.SSLContext;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CclSparkTest {
  private static final int SLOTS = 4;

  private static JavaSparkContext spark;

  @BeforeAll
  static void start() throws IOException {
    SparkConf conf =
        new SparkConf()
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    spark = LocalCluster.start(SLOTS / 2, 512, conf);
  }

  @AfterAll
  static void stop() {
    spark.close();
  }

  @Test
  void partitionsBecomeRanksAcrossExecutors() {
    List<long[]> results =
        CclSpark.run(
            numbers(100, SLOTS),
            (world, rows) -> {
              long own = sum(rows);
              long total = world.allReduce(own, ReduceOp.SUM);
              return new long[] {world.rank(), own, total, ProcessHandle.current().pid()};
            });
    assertEquals(List.of(0L, 1L, 2L, 3L), column(results, 0));
    assertEquals(List.of(325L, 950L, 1575L, 2200L), column(results, 1));
    assertEquals(Collections.nCopies(SLOTS, 5050L), column(results, 2));
    assertEquals(2, column(results, 3).stream().distinct().count());
  }

  @Test
  void tasksOnOneHostShareMemoryUnlessOptionsSayOtherwise() {
    RankFunction<Long, String> transport =
        (world, _) -> {
          world.allReduce(new double[1000], ReduceOp.SUM);
          return world.lastStats().transport();
        };
    assertEquals(List.of("shm", "shm"), CclSpark.run(numbers(2, 2), transport));
    CclOptions tcp = CclOptions.builder().backend("tcp").build();
    assertEquals(List.of("tcp", "tcp"), CclSpark.run(numbers(2, 2), tcp, transport));
  }

  @Test
  void emptyPartitionsTakePart() {
    assertEquals(Collections.nCopies(SLOTS, 3L), CclSpark.run(numbers(2, SLOTS), total()));
    assertEquals(List.of(), CclSpark.run(spark.<Long>emptyRDD(), total()));
    assertEquals(Arrays.asList((Object) null), CclSpark.run(numbers(0, 1), (_, _) -> null));
  }

  @Test
  void theReturnedIteratorMayUseTheCommunicator() {
    JavaRDD<Integer> sums =
        CclSpark.mapPartitions(
            numbers(2, 2),
            (world, _) ->
                IntStream.of(1, 10)
                    .mapToObj(i -> world.allReduce(i * (world.rank() + 1), ReduceOp.SUM))
                    .iterator());
    assertEquals(List.of(3, 30, 3, 30), sums.collect());
  }

  @Test
  void jobsRunAtOnceWithoutMixing(@TempDir Path folder) throws Exception {
    Future<List<Long>> first = inBackground(() -> meetAndAdd(10, folder, "first", "second"));
    Future<List<Long>> second = inBackground(() -> meetAndAdd(20, folder, "second", "first"));
    assertEquals(List.of(55L, 55L), first.get());
    assertEquals(List.of(210L, 210L), second.get());
  }

  @Test
  void aRetriedStageMeetsAfresh() {
    JavaRDD<Long> totals =
        CclSpark.mapPartitions(
            numbers(10, 3),
            (world, rows) -> {
              int attempt = TaskContext.get().stageAttemptNumber();
              if (attempt == 0 && world.rank() == 1) {
                throw new IOException("the first attempt fails");
              }
              return List.of(1000L * attempt + total().apply(world, rows)).iterator();
            });
    assertEquals(List.of(1055L, 1055L, 1055L), totals.repartition(1).collect());
  }

  @Test
  void aLostExecutorIsRetriedIfAShuffleFollows() {
    JavaRDD<Long> totals =
        CclSpark.mapPartitions(
            numbers(10, SLOTS),
            (world, rows) -> {
              if (TaskContext.get().stageAttemptNumber() == 0 && world.rank() == 0) {
                Runtime.getRuntime().halt(1);
              }
              return List.of(total().apply(world, rows)).iterator();
            });
    assertEquals(Collections.nCopies(SLOTS, 55L), totals.repartition(1).collect());
  }

  @Test
  void aTasksOwnExceptionIsTheCause() {
    CclException failure =
        assertThrows(
            CclException.class,
            () ->
                CclSpark.run(
                    numbers(10, SLOTS),
                    (world, rows) -> {
                      switch (world.rank()) {
                        case 2 -> throw new IOException("row 7 is bad");
                        case 3 -> Thread.sleep(Duration.ofHours(1));
                        default -> {}
                      }
                      return total().apply(world, rows);
                    }));
    assertEquals("rank 2 threw java.io.IOException: row 7 is bad", failure.getMessage());
    assertInstanceOf(IOException.class, failure.getCause());
    assertAllSlotsWork();
  }

  @Test
  void anExceptionThatCannotTravelKeepsItsWords() {
    CclException failure =
        assertThrows(
            CclException.class,
            () ->
                CclSpark.run(
                    numbers(1, 1),
                    (_, _) -> {
                      throw new Unserialisable();
                    }));
    assertTrue(failure.getCause().getMessage().endsWith("Unserialisable: stuck here"));
    assertNotEquals(0, failure.getCause().getStackTrace().length);
  }

  @Test
  void anyThrowableIsTheCause() {
    for (Throwable thrown :
        List.of(new Throwable("as Scala can"), new Error(), new Unprintable())) {
      RankFunction<Long, Long> body =
          (world, rows) -> {
            if (world.rank() == 1) {
              CclSparkTest.<RuntimeException>throwUnchecked(thrown);
            }
            return total().apply(world, rows);
          };
      CclException failure =
          assertThrows(CclException.class, () -> CclSpark.run(numbers(2, 2), body));
      assertEquals(thrown.getClass(), failure.getCause().getClass());
      assertTrue(failure.getMessage().startsWith("rank 1 threw "), failure.getMessage());
    }
  }

  @Test
  void aFailedTransformationShowsTheOriginalException() {
    JavaRDD<Long> failing =
        CclSpark.mapPartitions(
            numbers(2, 2),
            (world, rows) -> {
              if (world.rank() == 1) {
                throw new IOException("row 7 is bad");
              }
              return List.of(total().apply(world, rows)).iterator();
            });
    String message = assertThrows(SparkException.class, failing::collect).getMessage();
    assertTrue(message.contains("java.io.IOException: row 7 is bad"), message);
  }

  @Test
  void disagreementReachesTheDriver() {
    RankFunction<Long, Integer> uneven =
        (world, _) -> {
          world.allReduce(new int[1 + world.rank()], ReduceOp.SUM);
          return 0;
        };
    CclException failure =
        assertThrows(CclException.class, () -> CclSpark.run(numbers(2, 2), uneven));
    assertInstanceOf(MismatchException.class, failure.getCause());
  }

  @Test
  void cancellingTheJobEndsTheWaits(@TempDir Path folder) throws Exception {
    String waiting = folder.resolve("waiting").toString();
    CclOptions patient = CclOptions.builder().timeout(Duration.ofHours(1)).build();
    RankFunction<Long, Integer> stuck =
        (world, _) -> {
          try (Communicator child = world.duplicate()) {
            Files.writeString(Path.of(waiting + world.rank()), "");
            Communicator chosen = world.rank() < 2 ? world : child;
            return chosen.receive(DeviceBuffer.wrap(new int[1]), world.rank() ^ 1, 0).source();
          }
        };
    Future<List<Integer>> job =
        inBackground(
            () -> {
              spark.setJobGroup("stuck", "waits for ever");
              return CclSpark.run(numbers(4, SLOTS), patient, stuck);
            });
    for (int rank = 0; rank < SLOTS; rank++) {
      awaitFile(waiting + rank);
    }
    spark.cancelJobGroup("stuck");
    Throwable failure = assertThrows(ExecutionException.class, job::get).getCause();
    assertTrue(failure.getMessage().contains("cancelled"), failure.getMessage());
    assertAllSlotsWork();
  }

  @Test
  void aTaskThatNeverJoinsIsATimeout() {
    CclOptions hasty = CclOptions.builder().timeout(Duration.ofSeconds(1)).build();
    JavaRDD<Long> late =
        numbers(2, 2)
            .mapPartitions(
                rows -> {
                  while (TaskContext.getPartitionId() == 1 && !TaskContext.get().isInterrupted()) {
                    Thread.sleep(20);
                  }
                  return rows;
                });
    CclException failure =
        assertThrows(CclException.class, () -> CclSpark.run(late, hasty, total()));
    assertTrue(failure.getMessage().contains("rank 0 waited 1 s"), failure.getMessage());
  }

  @Test
  void optionsThatCannotApplyAreRefusedOnTheDriver() throws Exception {
    for (CclOptions.Builder options :
        List.of(
            CclOptions.builder().rank(0),
            CclOptions.builder().rendezvous(List::of),
            CclOptions.builder().sslContext(SSLContext.getDefault()))) {
      assertThrows(
          IllegalArgumentException.class,
          () -> CclSpark.mapPartitions(numbers(1, 1), options.build(), (_, rows) -> rows));
    }
  }

  /** A barrier stage of this size starts only once every earlier task has ended. */
  private static void assertAllSlotsWork() {
    assertEquals(Collections.nCopies(SLOTS, 55L), CclSpark.run(numbers(10, SLOTS), total()));
  }

  private static List<Long> meetAndAdd(int count, Path folder, String own, String other) {
    String ownFile = folder.resolve(own).toString();
    String otherFile = folder.resolve(other).toString();
    return CclSpark.run(
        numbers(count, 2),
        (world, rows) -> {
          Files.writeString(Path.of(ownFile), "");
          awaitFile(otherFile);
          return total().apply(world, rows);
        });
  }

  private static void awaitFile(String file) throws InterruptedException {
    while (!Files.exists(Path.of(file))) {
      Thread.sleep(20);
    }
  }

  private static <V> Future<V> inBackground(Callable<V> work) {
    FutureTask<V> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().start(task);
    return task;
  }

  private static JavaRDD<Long> numbers(int count, int partitions) {
    return spark.parallelize(LongStream.rangeClosed(1, count).boxed().toList(), partitions);
  }

  private static RankFunction<Long, Long> total() {
    return (world, rows) -> world.allReduce(sum(rows), ReduceOp.SUM);
  }

  private static long sum(Iterator<Long> rows) {
    long sum = 0;
    while (rows.hasNext()) {
      sum += rows.next();
    }
    return sum;
  }

  private static List<Long> column(List<long[]> rows, int index) {
    return rows.stream().map(row -> row[index]).toList();
  }

  @SuppressWarnings("unchecked")
  private static <E extends Throwable> void throwUnchecked(Throwable thrown) throws E {
    throw (E) thrown;
  }

  @SuppressWarnings("serial")
  private static final class Unprintable extends RuntimeException {
    @Override
    public String getMessage() {
      throw new IllegalStateException("no words");
    }
  }

  @SuppressWarnings({"serial", "UnusedVariable"})
  private static final class Unserialisable extends RuntimeException {
    private final Object handle = new Object();

    Unserialisable() {
      super("stuck here");
    }
  }
}
