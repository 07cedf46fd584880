package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.ControlMessage.RankStatus;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Compares the members' calls, on the coordinator. It needs no timer, because waiting members keep
 * asking. Once two stamps differ it fetches whole logs, to find the first call that differs.
 */
final class MismatchDetector {
  private static final long NONE = Long.MAX_VALUE;
  private static final long WHOLE_LOG = 0;
  private static final long ANSWER_NANOS = MILLISECONDS.toNanos(500);

  /** How long a verdict waits for members that have yet to make the call, so as to name them. */
  private static final long AWAIT_LATECOMERS = SECONDS.toNanos(1);

  private final MembershipView view;
  private final long pollNanos;
  private final @Nullable LogReport[] reports;
  private final long[] polledAt;
  private final BitSet unanswered = new BitSet();
  private final TreeMap<Long, Long> stampsByCall = new TreeMap<>();
  private final BitSet wantStatus = new BitSet();
  private final Map<Long, BitSet> wantConfirmation = new HashMap<>();
  private long lastPollAt;
  private long pollFrom = NONE;
  private long firstDifference = NONE;
  private long differedAt;

  MismatchDetector(MembershipView view) {
    this.view = view;
    this.pollNanos = MILLISECONDS.toNanos(20) + MICROSECONDS.toNanos(250) * view.size;
    this.reports = new LogReport[view.size];
    this.polledAt = new long[view.size];
    this.lastPollAt = view.job.now() - pollNanos;
    ControlMessage.Leave earliest = view.earliestLeave();
    if (earliest != null) {
      record(earliest.rank(), earliest.last());
    }
  }

  void asked(int from, ControlMessage.CompareCalls ask) {
    if (view.hasFailed()) {
      return;
    }
    record(from, ask.own());
    pollFrom = Math.min(pollFrom, ask.own().from());
    switch (ask.reply()) {
      case STATUS -> wantStatus.set(from);
      case CONFIRMATION ->
          wantConfirmation.computeIfAbsent(ask.own().latest(), _ -> new BitSet()).set(from);
      case NONE -> {}
    }
    if (view.job.now() - lastPollAt >= pollNanos) {
      poll();
    }
    conclude();
  }

  void answered(int from, LogReport report) {
    if (!view.hasFailed()) {
      unanswered.clear(from);
      record(from, report);
      conclude();
    }
  }

  private void record(int from, LogReport report) {
    LogReport known = reports[from];
    boolean differed = firstDifference != NONE;
    if (!differed || known == null || known.from() > WHOLE_LOG || report.from() <= WHOLE_LOG) {
      reports[from] = report;
    }
    for (CallRecord call : report.calls()) {
      Long other = stampsByCall.putIfAbsent(call.number(), call.stamp());
      if (other != null && other != call.stamp()) {
        firstDifference = Math.min(firstDifference, call.number());
      }
    }
    while (stampsByCall.size() > 4 * CallLog.CAPACITY) {
      stampsByCall.pollFirstEntry();
    }
    if (!differed && firstDifference != NONE) {
      differedAt = view.job.now();
      unanswered.clear();
      poll();
    }
  }

  private void poll() {
    boolean differed = firstDifference != NONE;
    ControlMessage.LogRequest poll = new ControlMessage.LogRequest(differed ? WHOLE_LOG : pollFrom);
    lastPollAt = view.job.now();
    pollFrom = NONE;
    for (int member = 0; member < view.size; member++) {
      if (!unanswered.get(member)
          && !view.isGone(member)
          && !(differed && hasSentWholeLog(member))) {
        view.send(member, poll);
        unanswered.set(member);
        polledAt[member] = lastPollAt;
      }
    }
  }

  private void conclude() {
    if (firstDifference != NONE) {
      if (view.job.now() - differedAt > AWAIT_LATECOMERS || allHaveSentWholeLogs()) {
        view.fail(
            FailureCause.of(
                FailureCause.Kind.MISMATCH,
                CallFormatter.mismatch(firstDifference, reports, view.names)));
      }
      return;
    }
    if (!wantConfirmation.isEmpty()) {
      wantConfirmation.entrySet().removeIf(reply -> confirm(reply.getKey(), reply.getValue()));
    }
    if (!wantStatus.isEmpty() && isSettled()) {
      ControlMessage.GroupStatus statuses = statuses();
      wantStatus.stream().forEach(member -> view.send(member, statuses));
      wantStatus.clear();
    }
  }

  private boolean allHaveSentWholeLogs() {
    return IntStream.range(0, view.size)
        .allMatch(each -> view.isGone(each) || hasSentWholeLog(each));
  }

  private boolean hasSentWholeLog(int member) {
    LogReport report = reports[member];
    return report != null && report.from() <= WHOLE_LOG && report.latest() >= firstDifference;
  }

  /** Confirms the call to those who asked, if every member's stamp for this call has been seen. */
  private boolean confirm(long call, BitSet askers) {
    ControlMessage.Leave earliest = view.earliestLeave();
    if (earliest != null && earliest.last().latest() < call) {
      return false;
    }
    for (int member = 0; member < view.size; member++) {
      LogReport report = reports[member];
      boolean seen = report != null && report.from() <= call && report.latest() >= call;
      if (!seen && !view.hasLeft(member)) {
        return false;
      }
    }
    ControlMessage.CallsMatch agreed = new ControlMessage.CallsMatch(call);
    askers.stream().forEach(member -> view.send(member, agreed));
    return true;
  }

  /** Returns whether each member has answered, or has had enough time to. */
  private boolean isSettled() {
    long now = view.job.now();
    return unanswered.stream().allMatch(member -> now - polledAt[member] > ANSWER_NANOS);
  }

  private ControlMessage.GroupStatus statuses() {
    Map<String, RankStatus> statuses = new LinkedHashMap<>();
    for (int member = 0; member < view.size; member++) {
      LogReport report = reports[member];
      boolean left = view.hasLeft(member);
      boolean answering = left || !unanswered.get(member);
      long latest = report != null ? report.latest() : left ? Long.MAX_VALUE : 0;
      String activity = left ? "has left" : CallFormatter.activity(report, answering, view.names);
      statuses
          .computeIfAbsent(activity, _ -> new RankStatus(new BitSet(), latest, answering, activity))
          .ranks()
          .set(member);
    }
    return new ControlMessage.GroupStatus(List.copyOf(statuses.values()));
  }
}
