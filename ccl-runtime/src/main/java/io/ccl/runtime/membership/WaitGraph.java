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

/**
 * The wait-for graph of a job, which one rank builds from the reports of the blocked ranks. Ranks
 * are numbered as in the job.
 *
 * <p>A collective waits for each member that has not made it, and a message for its peer. The graph
 * drops every rank whose waits could all end, until only those remain that wait for each other.
 */
final class WaitGraph {
  /** Shorter than {@link BlockedCalls#BLOCKED_AFTER}, so that reports in use held at one time. */
  private static final long REPORT_LASTS = MILLISECONDS.toNanos(500);

  private static final long SEARCH_EVERY = MILLISECONDS.toNanos(100);
  private static final int MOST_WAITS_SHOWN = 12;

  private record Report(Blocked blocked, long at) {}

  private final Map<Integer, Report> reports = new TreeMap<>();
  private final BitSet stuck = new BitSet();
  private long searchedAt = System.nanoTime() - SEARCH_EVERY;
  private String account = "";

  /** Takes a rank's report, and returns the account of the deadlock that holds it up, if any. */
  Optional<String> report(int rank, Blocked blocked) {
    long now = System.nanoTime();
    reports.put(rank, new Report(blocked, now));
    if (now - searchedAt >= SEARCH_EVERY) {
      reports.values().removeIf(report -> now - report.at > REPORT_LASTS);
      search();
      searchedAt = System.nanoTime();
    }
    return stuck.get(rank) ? Optional.of(account) : Optional.empty();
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
    account = stuck.isEmpty() ? "" : describe(culprits);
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
              String words = " for " + RankSets.words(awaited) + " in " + wait.words();
              waiters.computeIfAbsent(words, _ -> new BitSet()).set(rank);
            }
          }
        });
    StringJoiner account = new StringJoiner("; ");
    waiters.entrySet().stream()
        .limit(MOST_WAITS_SHOWN)
        .forEach(
            each -> {
              String verb = each.getValue().cardinality() == 1 ? " waits" : " wait";
              account.add(RankSets.words(each.getValue()) + verb + each.getKey());
            });
    if (waiters.size() > MOST_WAITS_SHOWN) {
      account.add("and " + (waiters.size() - MOST_WAITS_SHOWN) + " more waits");
    }
    return account.toString();
  }
}
