package io.ccl.spark;

import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.ReduceOp;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Starting Spark SQL is slow, so {@code mvn verify} runs this only with {@code -Pintegrations}. */
@Tag("integration")
class CclDatasetTest {
  private static final AtomicInteger BODIES_RUN = new AtomicInteger();

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", "target/warehouse")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void anyActionWorksOnAResultAndTheRanksRunOnce() {
    Dataset<Row> shares =
        CclDataset.of(numbers(100, 8).toDF())
            .withRanks(2)
            .mapPartitions(
                (world, rows) -> {
                  BODIES_RUN.incrementAndGet();
                  List<Long> own = new ArrayList<>();
                  rows.forEachRemaining(row -> own.add(row.getAs("id")));
                  long total = world.allReduce(sum(own.iterator()), ReduceOp.SUM);
                  return own.stream().map(id -> RowFactory.create(id, total)).iterator();
                },
                Encoders.row(StructType.fromDDL("id BIGINT, total BIGINT")));

    assertEquals(3, shares.limit(3).collectAsList().size());
    assertEquals(5050L, shares.cache().first().<Long>getAs("total"));
    shares.show(1);
    assertEquals(
        LongStream.rangeClosed(1, 100).mapToObj(id -> RowFactory.create(id, 5050L)).toList(),
        shares.orderBy("id").collectAsList());
    assertEquals(2, BODIES_RUN.get());
  }

  @Test
  void resultsKeepTheirOrderEvenIfTheBodyReusesAnObject() {
    Dataset<Counter> counters =
        CclDataset.of(numbers(2, 2))
            .mapPartitions(
                (world, _) -> {
                  Counter reused = new Counter();
                  return IntStream.range(0, 300)
                      .mapToObj(
                          i -> {
                            reused.setValue(300 * world.rank() + i);
                            return reused;
                          })
                      .iterator();
                },
                Encoders.bean(Counter.class));

    assertEquals(
        IntStream.range(0, 600).boxed().toList(),
        counters.collectAsList().stream().map(Counter::getValue).toList());
  }

  @Test
  void theBodyRunsOnEveryRankHoweverFewTheRows() {
    Dataset<Long> knownEmpty = spark.emptyDataset(Encoders.LONG());
    Dataset<Long> foundEmpty = numbers(10, 3).filter("id > 10");

    assertEquals(List.of(0L), CclDataset.of(knownEmpty).run(total()));
    assertEquals(List.of(0L, 0L), CclDataset.of(knownEmpty).withRanks(2).run(total()));
    assertEquals(List.of(0L, 0L), CclDataset.of(foundEmpty).withRanks(2).run(total()));
    assertEquals(List.of(1L, 1L), CclDataset.of(numbers(9, 1).limit(1)).withRanks(2).run(total()));
  }

  @Test
  void partitionsByKeyAreKept() {
    Dataset<Long> byRemainder = numbers(40, 8).repartition(2, col("id").mod(4));

    List<Long> remainders =
        CclDataset.of(byRemainder)
            .run(
                (_, rows) -> {
                  long seen = 0;
                  while (rows.hasNext()) {
                    seen |= 1L << (rows.next() % 4);
                  }
                  return seen;
                });

    assertEquals(0b1111, remainders.get(0) ^ remainders.get(1));
  }

  @Test
  void whatSparkCannotRunIsRefusedWithTheRemedy() {
    String tooMany =
        assertThrows(CclException.class, () -> CclDataset.of(numbers(8, 8)).run(total()))
            .getMessage();
    assertTrue(tooMany.contains("at most 2") && tooMany.contains("withRanks"), tooMany);

    CclDataset<Long> coalesced = CclDataset.of(numbers(10, 8).coalesce(2));
    String chain =
        assertThrows(IllegalArgumentException.class, () -> coalesced.run(total())).getMessage();
    assertTrue(chain.contains("withRanks"), chain);
    assertEquals(List.of(55L, 55L), coalesced.withRanks(2).run(total()));
  }

  private static Dataset<Long> numbers(int count, int partitions) {
    return spark.range(1, count + 1, 1, partitions);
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

  /** A bean that is not serialisable. */
  public static final class Counter {
    private int value;

    public int getValue() {
      return value;
    }

    public void setValue(int value) {
      this.value = value;
    }
  }
}
