import io.ccl.{Communicator, ReduceOp}
import io.ccl.spark.{CclDataset, CclSpark}
import java.util.{Iterator => JavaIterator}
import org.apache.spark.sql.functions.{avg, stddev_pop}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{Encoders, Row, SparkSession}
import scala.jdk.CollectionConverters._
import scala.reflect.classTag

/** Standardises a DataFrame's column on two ranks, and checks the result with Spark's own SQL. */
object Standardize {
  private val Scores = StructType.fromDDL("id BIGINT, score DOUBLE")

  def standardize(world: Communicator, partition: JavaIterator[Row]): JavaIterator[Row] = {
    val rows = partition.asScala.map(row => (row.getLong(0), row.getDouble(1))).toVector
    val sums = Array(rows.size.toDouble, rows.map(_._2).sum, rows.map(r => r._2 * r._2).sum)
    world.allReduce(sums, ReduceOp.SUM)
    val mean = sums(1) / sums(0)
    val deviation = math.sqrt(sums(2) / sums(0) - mean * mean)
    rows.iterator.map { case (id, value) => Row(id, (value - mean) / deviation) }.asJava
  }

  def main(arguments: Array[String]): Unit = {
    val spark = SparkSession.builder().appName("Standardize").getOrCreate()
    try {
      val values = spark.range(0, 10000, 1, 8).selectExpr("id", "sqrt(id) AS value")

      val scores = CclDataset.of(values).withRanks(2).mapPartitions[Row](standardize, Encoders.row(Scores))
      scores.show(3)

      val summary = scores.agg(avg("score"), stddev_pop("score")).first()
      require(math.abs(summary.getDouble(0)) < 1e-9 && math.abs(summary.getDouble(1) - 1) < 1e-9, summary)

      val rdd = spark.sparkContext.parallelize(Seq(3L, 4L), 2)
      val sums = CclSpark.mapPartitionsAs[Long, Long](
        rdd, (world, rows) => Iterator(world.allReduce(rows.next(), ReduceOp.SUM)).asJava, classTag[Long])
      require(sums.collect().toSeq == Seq(7L, 7L))

      val versions = CclDataset.of(values).withRanks(2).run[Int]((_, _) => Runtime.version().feature())
      println(s"result: ${scores.count()} scores, from Spark ${spark.version} with ranks on Java $versions")
    } finally spark.stop()
  }
}
