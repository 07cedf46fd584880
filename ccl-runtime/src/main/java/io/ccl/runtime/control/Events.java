package io.ccl.runtime.control;

import java.util.Optional;

/** What a job tells Java Flight Recorder, which is nothing on a runtime that lacks it. */
interface Events {
  static Events of(RankJob job) {
    Optional<Module> jfr = ModuleLayer.boot().findModule("jdk.jfr");
    return jfr.isPresent() && Events.class.getModule().canRead(jfr.get())
        ? JfrEvents.create(job)
        : new Events() {};
  }

  default void start() {}

  default void stalled(Warning warning) {}

  /** Records the calls that have not been. It is called with the job's monitor held. */
  default void drain(Roll roll) {}

  default void close() {}
}
