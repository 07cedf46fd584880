package io.ccl.runtime.bootstrap;

import io.ccl.internal.JobStatus;
import io.ccl.internal.JobStatus.State;
import io.ccl.runtime.bootstrap.RankReport.LatestCall;
import io.ccl.runtime.bootstrap.RankReport.Waiting;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.net.Roster;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Works out from the ranks' reports whom each waits for, and which ranks hold the others up. */
final class StatusAnalysis {
  private final Map<Integer, RankReport> reports;
  private final Map<Integer, Integer> ranksByJobRank = new HashMap<>();

  private StatusAnalysis(List<Roster.Member> members, Map<Integer, RankReport> reports) {
    this.reports = reports;
    members.forEach(member -> ranksByJobRank.put(member.jobRank(), ranksByJobRank.size()));
  }

  /** Both maps are by job rank. A rank that is in neither did not answer in time. */
  static JobStatus of(
      RankReport job, Map<Integer, RankReport> reports, Map<Integer, State> absent) {
    StatusAnalysis analysis = new StatusAnalysis(job.members(), reports);
    List<JobStatus.Rank> ranks = new ArrayList<>();
    Set<Integer> awaited = new TreeSet<>();
    for (Roster.Member member : job.members()) {
      RankReport report = reports.get(member.jobRank());
      State state =
          report == null ? absent.getOrDefault(member.jobRank(), State.SILENT) : state(report);
      JobStatus.Rank rank = analysis.describe(ranks.size(), member.entry(), state, report);
      ranks.add(rank);
      if (state == State.WAITING) {
        awaited.addAll(rank.waitingFor());
      }
    }
    // A rank that waits is not to blame, unless all do: they then wait for each other.
    List<Integer> stragglers =
        awaited.stream().filter(rank -> ranks.get(rank).state() != State.WAITING).toList();
    return new JobStatus(
        job.jobName(),
        Long.toHexString(job.job()),
        ranks,
        stragglers,
        stragglers.isEmpty() && !awaited.isEmpty(),
        reports.values().stream().mapToInt(RankReport::applicants).sum());
  }

  private static State state(RankReport report) {
    if (report.waits().stream().anyMatch(Waiting::timed)) {
      return State.WAITING;
    }
    if (!report.failure().isEmpty()) {
      return State.FAILED;
    }
    return report.waits().isEmpty() ? State.RUNNING : State.IDLE;
  }

  private JobStatus.Rank describe(
      int rank, Roster.Entry entry, State state, @Nullable RankReport report) {
    List<LatestCall> calls = report == null ? List.of() : report.calls();
    List<Waiting> waits = report == null ? List.of() : report.waits();
    Optional<LatestCall> last =
        calls.stream()
            .filter(call -> call.number() > 0)
            .min(Comparator.comparingLong(LatestCall::ageNanos));
    Optional<Waiting> longest =
        waits.stream().max(Comparator.comparing(Waiting::timed).thenComparingLong(Waiting::nanos));
    return new JobStatus.Rank(
        rank,
        entry.hostName(),
        entry.pid(),
        Addresses.describe(entry.address()),
        state,
        last.map(LatestCall::text).orElse(""),
        last.map(LatestCall::ageNanos).orElse(0L) / 1_000_000,
        longest.map(wait -> wait.on().description()).orElse(""),
        longest.map(wait -> awaitedRanks(wait.on(), rank)).orElse(List.of()),
        longest.map(Waiting::nanos).orElse(0L) / 1_000_000,
        report == null ? "" : report.failure());
  }

  /** A message waits for its peer, and a collective for the members that have not made it. */
  private List<Integer> awaitedRanks(Wait wait, int waiter) {
    Set<Integer> ranks = new TreeSet<>();
    wait.peers().stream()
        .filter(jobRank -> wait.call() == 0 || !hasMade(jobRank, wait))
        .forEach(jobRank -> ranks.add(ranksByJobRank.getOrDefault(jobRank, waiter)));
    ranks.remove(waiter);
    return List.copyOf(ranks);
  }

  private boolean hasMade(int jobRank, Wait collective) {
    RankReport report = reports.get(jobRank);
    return report != null
        && report.calls().stream()
            .anyMatch(
                it ->
                    it.communicator() == collective.communicator()
                        && it.number() >= collective.call());
  }
}
