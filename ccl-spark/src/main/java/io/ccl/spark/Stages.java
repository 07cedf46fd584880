package io.ccl.spark;

import java.util.Iterator;
import org.apache.spark.Dependency;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** Keeps a barrier stage apart from what Spark does not allow in one. */
final class Stages {
  private Stages() {}

  /**
   * Returns the same rows, in the same partitions and order, after a shuffle. Spark runs all tasks
   * of a barrier stage or none, so an action on only some partitions needs a later stage.
   */
  static <T> JavaRDD<T> inNewStage(JavaRDD<T> rows) {
    return rows.mapToPair(row -> new Tuple2<>(TaskContext.getPartitionId(), row))
        .partitionBy(new HashPartitioner(rows.getNumPartitions()))
        .values();
  }

  /** Returns whether all RDDs of an RDD's stage have equally many partitions, as Spark demands. */
  static boolean canBeBarrier(RDD<?> rdd) {
    Iterator<Dependency<?>> dependencies =
        CollectionConverters.asJava(rdd.dependencies().iterator());
    while (dependencies.hasNext()) {
      Dependency<?> dependency = dependencies.next();
      RDD<?> parent = dependency.rdd();
      if (!(dependency instanceof ShuffleDependency<?, ?, ?>)
          && (parent.getNumPartitions() != rdd.getNumPartitions() || !canBeBarrier(parent))) {
        return false;
      }
    }
    return true;
  }
}
