package io.ccl.spark;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.junit.jupiter.api.Test;

class KillWatchTest {
  @Test
  void aKilledTaskIsInterruptedEvenIfTheAbortThrows() {
    TaskContext task = TaskContext$.MODULE$.empty();
    try (KillWatch watch = new KillWatch(task)) {
      watch.onKill(
          () -> {
            throw new OutOfMemoryError("simulated");
          });
      task.markInterrupted("killed by the test");
      assertThrows(InterruptedException.class, () -> Thread.sleep(Duration.ofSeconds(30)));
    }
  }
}
