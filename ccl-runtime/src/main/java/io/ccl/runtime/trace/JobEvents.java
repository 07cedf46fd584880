package io.ccl.runtime.trace;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** A job's events for Java Flight Recorder. On a runtime without JFR they do nothing. */
public interface JobEvents {
  /** The supplier gives the job's open communicators, and is called on JFR's thread. */
  static JobEvents of(Supplier<List<TraceSource>> open) {
    Optional<Module> jfr = ModuleLayer.boot().findModule("jdk.jfr");
    return jfr.isPresent() && JobEvents.class.getModule().canRead(jfr.get())
        ? JfrEvents.create(open)
        : new JobEvents() {};
  }

  default void start() {}

  default void stalled(
      TraceSource source, String subject, String late, String account, long nanos) {}

  /** Records the finished calls that have not been recorded yet. */
  default void drain(TraceSource source) {}

  default void close() {}
}
