package io.ccl.spark;

import io.ccl.CclException;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;

/**
 * Checks that a barrier stage fits the cluster. Spark checks too, but by default it waits ten
 * minutes for more executors before it says so.
 */
final class TaskSlots {
  private static final System.Logger LOG = System.getLogger("io.ccl.spark");

  private TaskSlots() {}

  /** Throws if there can never be a slot for each partition, and warns if there is none yet. */
  static void check(JavaRDD<?> rdd) {
    if (rdd.getResourceProfile() != null) {
      return; // The stage asks for executors of its own.
    }
    SparkContext spark = rdd.context();
    int ranks = rdd.getNumPartitions();
    int slots =
        spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
    if (ranks <= slots) {
      return;
    }
    long most = spark.isLocal() ? slots : mostSlots(spark.getConf());
    if (ranks > most) {
      throw new CclException(shortage(ranks, "at most " + most));
    }
    LOG.log(
        System.Logger.Level.WARNING,
        shortage(ranks, "only " + slots + " so far") + ". Spark waits for more executors");
  }

  /** Returns the slots of a cluster once all its executors run, if its settings bound them. */
  static long mostSlots(SparkConf conf) {
    String master = conf.get("spark.master");
    long cpusPerTask;
    try {
      cpusPerTask = conf.getLong("spark.task.cpus", 1);
    } catch (NumberFormatException fractional) {
      return Long.MAX_VALUE;
    }
    if (master.equals("yarn") || master.startsWith("k8s:")) {
      return conf.contains("spark.executor.instances") && conf.contains("spark.executor.cores")
          ? conf.getLong("spark.executor.instances", 0)
              * (conf.getLong("spark.executor.cores", 0) / cpusPerTask)
          : Long.MAX_VALUE;
    }
    return conf.getLong("spark.cores.max", Long.MAX_VALUE) / cpusPerTask;
  }

  private static String shortage(int ranks, String slots) {
    return ("%d ranks need %d task slots at once, but Spark has %s. Use fewer ranks, with"
            + " rdd.repartition(n) or CclDataset.of(data).withRanks(n), or give Spark more cores")
        .formatted(ranks, ranks, slots);
  }
}
