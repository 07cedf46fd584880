package io.ccl.runtime.membership;

import java.util.Optional;

/** What a job tells Java Flight Recorder, which is nothing on a runtime that lacks it. */
interface JobEvents {
  static JobEvents of(RankJob job) {
    Optional<Module> jfr = ModuleLayer.boot().findModule("jdk.jfr");
    return jfr.isPresent() && JobEvents.class.getModule().canRead(jfr.get())
        ? JfrEvents.create(job)
        : new JobEvents() {};
  }

  default void start() {}

  default void stalled(StallWarning warning) {}

  /** Records the calls that have not been. It is called with the job's monitor held. */
  default void drain(MembershipView view) {}

  default void close() {}
}
