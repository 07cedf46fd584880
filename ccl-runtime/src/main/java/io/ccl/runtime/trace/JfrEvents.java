package io.ccl.runtime.trace;

import java.util.List;
import java.util.function.Supplier;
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

    static void recordNew(TraceSource source) {
      if (new CallEvent().isEnabled()) {
        List<CallRecord> calls = source.log().since(source.log().recordedByJfr + 1);
        calls.stream().filter(CallRecord::ended).forEach(call -> record(source, call));
      }
    }

    static void record(TraceSource source, CallRecord call) {
      CallEvent event = new CallEvent();
      event.communicator = source.communicator();
      event.rank = source.rank();
      event.number = call.number();
      event.operation = call.signature().operation();
      event.type = call.signature().type();
      event.op = call.signature().op();
      event.count = call.signature().count();
      event.root = call.signature().root();
      event.callStart =
          System.currentTimeMillis() - (System.nanoTime() - call.startNanos()) / 1_000_000;
      event.callDuration = call.endNanos() - call.startNanos();
      event.skipped = call.number() - source.log().recordedByJfr - 1;
      event.commit();
      source.log().recordedByJfr = call.number();
    }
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

    static void record(
        TraceSource source, String subject, String late, String account, long nanos) {
      StallEvent event = new StallEvent();
      event.communicator = source.communicator();
      event.rank = source.rank();
      event.subject = subject;
      event.lateRanks = late;
      event.account = account;
      event.waited = nanos;
      event.commit();
    }
  }

  private final Supplier<List<TraceSource>> open;
  private volatile boolean active;
  private volatile boolean closed;

  private JfrEvents(Supplier<List<TraceSource>> open) {
    this.open = open;
  }

  static JobEvents create(Supplier<List<TraceSource>> open) {
    return new JfrEvents(open);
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
    open.get().forEach(this::drain);
  }

  @Override
  public synchronized void drain(TraceSource source) {
    if (active) {
      CallEvent.recordNew(source);
    }
  }

  @Override
  public void stalled(TraceSource source, String subject, String late, String account, long nanos) {
    if (active) {
      StallEvent.record(source, subject, late, account, nanos);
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
}
