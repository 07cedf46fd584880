package io.ccl.runtime.membership;

import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;
import jdk.jfr.Timestamp;

/**
 * Events for JFR. Calls pay nothing for them: JFR's own thread reads the logs while it records, and
 * no event class is loaded until something else has started JFR.
 */
final class JfrEvents implements JobEvents, FlightRecorderListener, Runnable {
  @Name("io.ccl.Call")
  @Label("Collective Call")
  @Category("ccl")
  @Period("100 ms")
  @StackTrace(false)
  static final class CallEvent extends Event {
    long communicator;
    int rank;
    long number;
    String operation = "";
    String type = "";
    String op = "";
    long count;
    int root;
    @Timestamp long callStart;
    @Timespan long callDuration;

    @Description("Calls just before this one that left the log before they could be recorded")
    long skipped;
  }

  @Name("io.ccl.Stall")
  @Label("Stall")
  @Category("ccl")
  static final class StallEvent extends Event {
    long communicator;
    int rank;
    String subject = "";
    String lateRanks = "";
    String account = "";
    @Timespan long waited;
  }

  private final RankJob job;
  private volatile boolean active;
  private volatile boolean closed;

  private JfrEvents(RankJob job) {
    this.job = job;
  }

  static JobEvents create(RankJob job) {
    return new JfrEvents(job);
  }

  @Override
  public void start() {
    FlightRecorder.addListener(this);
  }

  @Override
  public void recorderInitialized(FlightRecorder recorder) {
    FlightRecorder.addPeriodicEvent(CallEvent.class, this);
    active = true;
    if (closed) {
      FlightRecorder.removePeriodicEvent(this);
    }
  }

  @Override
  public void run() {
    job.enter();
    try {
      job.views().forEach(this::drain);
    } finally {
      job.exit();
    }
  }

  @Override
  public void drain(MembershipView view) {
    if (active) {
      Recorder.calls(view);
    }
  }

  @Override
  public void stalled(StallWarning warning) {
    if (active) {
      Recorder.stall(warning);
    }
  }

  @Override
  public void close() {
    closed = true;
    FlightRecorder.removeListener(this);
    if (active) {
      FlightRecorder.removePeriodicEvent(this);
    }
  }

  /** Apart, so that verifying the outer class loads no event class. */
  private static final class Recorder {
    static void calls(MembershipView view) {
      if (!new CallEvent().isEnabled()) {
        return;
      }
      long latest = view.log.latest();
      long first = Math.max(view.recorded + 1, latest - CallLog.CAPACITY + 2);
      for (long number = first; number <= latest; number++) {
        view.log.find(number).filter(CallRecord::ended).ifPresent(call -> call(view, call));
      }
    }

    static void call(MembershipView view, CallRecord call) {
      CallEvent event = new CallEvent();
      event.communicator = view.id;
      event.rank = view.rank;
      event.number = call.number();
      event.operation = call.signature().operation();
      event.type = call.signature().type();
      event.op = call.signature().op();
      event.count = call.signature().count();
      event.root = call.signature().root();
      event.callStart =
          System.currentTimeMillis() - (System.nanoTime() - call.startNanos()) / 1_000_000;
      event.callDuration = call.endNanos() - call.startNanos();
      event.skipped = call.number() - view.recorded - 1;
      event.commit();
      view.recorded = call.number();
    }

    static void stall(StallWarning warning) {
      StallEvent event = new StallEvent();
      event.communicator = warning.communicator();
      event.rank = warning.rank();
      event.subject = warning.late().subject();
      event.lateRanks = RankSets.words(warning.late().ranks());
      event.account = warning.late().account();
      event.waited = warning.nanos();
      event.commit();
    }
  }
}
