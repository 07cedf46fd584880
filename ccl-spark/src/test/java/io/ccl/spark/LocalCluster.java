package io.ccl.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Two real executor JVMs, from Maven's artifacts alone. SPARK_HOME names a folder to work in. */
final class LocalCluster {
  private LocalCluster() {}

  static JavaSparkContext start(int slotsEach, int mebibytesEach, SparkConf conf)
      throws IOException {
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    return new JavaSparkContext(
        conf.setMaster("local-cluster[2,%d,%d]".formatted(slotsEach, mebibytesEach))
            .setAppName("ccl")
            .setExecutorEnv("JAVA_HOME", System.getProperty("java.home"))
            .setExecutorEnv("SPARK_SCALA_VERSION", "2.13")
            .set("spark.ui.enabled", "false")
            .set("spark.executor.memory", mebibytesEach + "m")
            .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
            .set("spark.scheduler.barrier.maxConcurrentTasksCheck.interval", "1s")
            .set("spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures", "120"));
  }
}
