package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.runtime.net.ControlMessage.Blocked;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.net.RankSets;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.LongSupplier;

/**
 * The wait-for graph of a job, which one rank builds from the reports of the blocked ranks. Ranks
 * are numbered as in the job.
 *
 * <p>A collective waits for each member that has not made it, and a message for its peer. The graph
 * drops every rank whose waits could all end, until only those remain that wait for each other.
 */
final class WaitGraph {
  /** Shorter than {@link BlockedCalls#BLOCKED_AFTER}, so the waits in use did overlap. */
  private static final long REPORT_LASTS = MILLISECONDS.toNanos(500);

  private static final long SEARCH_EVERY = MILLISECONDS.toNanos(100);
  private static final int MOST_WAITS_SHOWN = 12;

  private record Report(Blocked blocked, long at) {}

  private final Map<Integer, Report> reports = new TreeMap<>();
  private final BitSet stuck = new BitSet();
  private final LongSupplier clock;
  private long searchedAt;
  private String description = "";

  WaitGraph(LongSupplier clock) {
    this.clock = clock;
    this.searchedAt = clock.getAsLong() - SEARCH_EVERY;
  }

  /** Takes a rank's report, and describes the deadlock that blocks it, if any. */
  Optional<String> report(int rank, Blocked blocked) {
    long now = clock.getAsLong();
    reports.put(rank, new Report(blocked, now));
    if (now - searchedAt >= SEARCH_EVERY) {
      reports.values().removeIf(report -> now - report.at > REPORT_LASTS);
      search();
      searchedAt = clock.getAsLong();
    }
    return stuck.get(rank) ? Optional.of(description) : Optional.empty();
  }

  private void search() {
    stuck.clear();
    reports.keySet().forEach(stuck::set);
    Map<Wait, BitSet> culprits = new HashMap<>();
    for (int before = -1; before != stuck.cardinality(); ) {
      before = stuck.cardinality();
      culprits.clear();
      reports.forEach(
          (rank, report) -> {
            if (stuck.get(rank)
                && report.blocked.waits().stream()
                    .allMatch(wait -> culprits.computeIfAbsent(wait, this::culprits).isEmpty())) {
              stuck.clear(rank);
            }
          });
    }
    description = stuck.isEmpty() ? "" : describe(culprits);
  }

  /** Returns the stuck ranks that keep a wait from ending. */
  private BitSet culprits(Wait wait) {
    BitSet culprits = new BitSet();
    if (wait.call() == 0) {
      culprits.or(wait.peers());
      culprits.and(stuck);
      return wait.anyOf() && !culprits.equals(wait.peers()) ? new BitSet() : culprits;
    }
    reports.forEach(
        (rank, report) -> {
          Long latest = report.blocked.latestCalls().get(wait.communicator());
          culprits.set(rank, stuck.get(rank) && latest != null && latest < wait.call());
        });
    return culprits;
  }

  private String describe(Map<Wait, BitSet> culprits) {
    Map<String, BitSet> waiters = new LinkedHashMap<>();
    reports.forEach(
        (rank, report) -> {
          for (Wait wait : report.blocked.waits()) {
            BitSet awaited = culprits.computeIfAbsent(wait, this::culprits);
            if (stuck.get(rank) && !awaited.isEmpty()) {
              String text = " for " + RankSets.words(awaited) + " in " + wait.description();
              waiters.computeIfAbsent(text, _ -> new BitSet()).set(rank);
            }
          }
        });
    StringJoiner description = new StringJoiner("; ");
    waiters.entrySet().stream()
        .limit(MOST_WAITS_SHOWN)
        .forEach(
            each -> {
              String verb = each.getValue().cardinality() == 1 ? " waits" : " wait";
              description.add(RankSets.words(each.getValue()) + verb + each.getKey());
            });
    if (waiters.size() > MOST_WAITS_SHOWN) {
      description.add("and " + (waiters.size() - MOST_WAITS_SHOWN) + " more waits");
    }
    return description.toString();
  }
}
