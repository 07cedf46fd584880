package io.ccl.spark;

import io.ccl.CclException;
import io.ccl.CclOptions;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Divides a {@code Dataset} or a DataFrame among ranks, which run at the same time as a barrier
 * stage. It is immutable, and needs {@code spark-sql}; {@link CclSpark} does the same for an RDD.
 *
 * {@snippet :
 * Dataset<Double> centred = CclDataset.of(values).withRanks(4)
 *     .mapPartitions((world, rows) -> subtractMean(world, rows), Encoders.DOUBLE());
 * }
 *
 * <p>The body runs once on every rank, even if the rank has no rows, and there is at least one rank
 * even if the data set is empty. The cluster needs a task slot for each rank.
 *
 * @param <T> the type of the rows
 */
public final class CclDataset<T> {
  private static final int ONE_PER_PARTITION = 0;

  private final Dataset<T> data;
  private final int ranks;
  private final CclOptions options;

  private CclDataset(Dataset<T> data, int ranks, CclOptions options) {
    this.data = data;
    this.ranks = ranks;
    this.options = options;
  }

  /** Returns the data with a rank for each partition, and default options. */
  public static <T> CclDataset<T> of(Dataset<T> data) {
    return new CclDataset<>(
        Objects.requireNonNull(data, "data"), ONE_PER_PARTITION, CclOptions.builder().build());
  }

  /**
   * Returns the data with this many ranks, whatever its partitions. A shuffle spreads the rows
   * evenly over them. To keep rows with equal keys on one rank instead, leave this out and pass
   * {@code data.repartition(ranks, key)} to {@link #of}.
   */
  public CclDataset<T> withRanks(int ranks) {
    if (ranks < 1) {
      throw new IllegalArgumentException("ranks is " + ranks + ", but must be at least 1");
    }
    return new CclDataset<>(data, ranks, options);
  }

  /** Returns the data with these options, under the rules that {@link CclSpark} states. */
  public CclDataset<T> withOptions(CclOptions options) {
    return new CclDataset<>(data, ranks, Objects.requireNonNull(options, "options"));
  }

  /**
   * Runs the body on each rank, and returns the results in rank order.
   *
   * @throws CclException as {@link CclSpark#run(JavaRDD, CclOptions, RankFunction)} does
   */
  public <R extends @Nullable Object> List<R> run(RankFunction<T, R> body) {
    return CclSpark.run(partitionPerRank(), options, body);
  }

  /**
   * Returns a data set of the rows that the body returns: a partition for each rank, with its rows
   * in order. For a DataFrame, pass {@code Encoders.row(schema)}.
   *
   * <p>The ranks run at the first action on the result, and write their rows to shuffle files.
   * Later actions read those files, so any operation works, {@code show} and {@code limit}
   * included. Spark runs all the ranks again only if one fails or its files are lost. Shuffles that
   * the input needs may run in this call.
   *
   * @throws CclException if the cluster cannot have a task slot for each rank
   */
  public <R> Dataset<R> mapPartitions(RankFunction<T, Iterator<R>> body, Encoder<R> encoder) {
    Objects.requireNonNull(encoder, "encoder");
    SparkSession session = data.sparkSession();
    JavaRDD<R> results = CclSpark.mapPartitions(partitionPerRank(), options, body);
    // Encoding comes first: a result need not be serialisable, and the body may reuse its object.
    Dataset<Row> encoded = session.createDataset(results.rdd(), encoder).toDF();
    JavaRDD<Row> rows = encoded.javaRDD().map(row -> Row.fromSeq(row.toSeq()));
    return session.createDataFrame(Stages.inNewStage(rows), encoded.schema()).as(encoder);
  }

  private JavaRDD<T> partitionPerRank() {
    JavaRDD<T> rows = (ranks == ONE_PER_PARTITION ? data : data.repartition(ranks)).javaRDD();
    int wanted = ranks == ONE_PER_PARTITION ? Math.max(1, rows.getNumPartitions()) : ranks;
    if (rows.getNumPartitions() != wanted) {
      // Spark's optimiser drops the shuffle of an input that it knows to be empty or a single row.
      return rows.repartition(wanted);
    }
    if (!Stages.canBeBarrier(rows.rdd())) {
      throw new IllegalArgumentException(
          "Spark cannot run a barrier stage straight after a union or a coalesce:"
              + " call withRanks, which puts a shuffle between them");
    }
    return rows;
  }
}
