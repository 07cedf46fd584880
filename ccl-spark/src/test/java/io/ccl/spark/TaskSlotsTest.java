package io.ccl.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class TaskSlotsTest {
  @Test
  void onlySettingsThatTheClusterManagerObeysBoundTheSlots() {
    SparkConf conf =
        new SparkConf(false)
            .set("spark.executor.instances", "3")
            .set("spark.executor.cores", "5")
            .set("spark.cores.max", "20")
            .set("spark.task.cpus", "2");

    assertEquals(6, TaskSlots.mostSlots(conf.setMaster("yarn")));
    assertEquals(10, TaskSlots.mostSlots(conf.setMaster("spark://localhost:7077")));
    assertEquals(Long.MAX_VALUE, TaskSlots.mostSlots(new SparkConf(false).setMaster("yarn")));
  }
}
