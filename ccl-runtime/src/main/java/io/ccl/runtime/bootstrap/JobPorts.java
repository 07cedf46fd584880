package io.ccl.runtime.bootstrap;

import io.ccl.runtime.trace.Stamps;
import java.util.List;

/** The ports that all ranks can compute from their job's name. */
final class JobPorts {
  /** The range lies below Linux's ephemeral ports, which outgoing connections take. */
  private static final int FIRST = 20000;

  private static final int COUNT = 9000;

  private JobPorts() {}

  /** Returns the usual port, and then those to try if it is taken. */
  static List<Integer> of(String job) {
    return List.of(port(job), port(job + " second"), port(job + " third"));
  }

  private static int port(String text) {
    return FIRST + Math.floorMod(Stamps.mix(0, text), COUNT);
  }
}
