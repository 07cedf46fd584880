package io.ccl.cli.trace;

import io.ccl.cli.support.Text;
import io.ccl.cli.trace.Dump.Call;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Says what went wrong on one communicator. It never compares clocks of different ranks. */
final class Diagnosis {
  private static final double NOTABLE_WAIT_SECONDS = 0.05;

  private final List<Dump> dumps;
  private final BitSet missing = new BitSet();

  private Diagnosis(List<Dump> dumps) {
    this.dumps = dumps;
    missing.set(0, dumps.getFirst().size());
    dumps.forEach(dump -> missing.clear(dump.rank()));
  }

  /** Returns lines for a person: where each rank was, and last the verdict. */
  static List<String> of(List<Dump> dumps) {
    return new Diagnosis(dumps).lines();
  }

  private List<String> lines() {
    Dump first = dumps.getFirst();
    String name =
        first.job().equals(first.communicator()) ? "world" : "communicator " + first.communicator();
    List<String> lines = new ArrayList<>();
    lines.add(Text.format("Job %s, %s, size %d", first.job(), name, first.size()));
    group(Diagnosis::position).forEach((at, who) -> lines.add("  " + ranks(who) + ": " + at));
    if (!missing.isEmpty()) {
      lines.add("  " + ranks(missing) + ": no dump");
    }
    group(Dump::failure)
        .forEach((why, who) -> lines.add("  " + ranks(who) + " failed with " + why));
    lines.add(
        disagreement()
            .or(this::reportedMismatch)
            .or(this::missingRanks)
            .or(this::slowRank)
            .orElse("No disagreement and no straggler."));
    return lines;
  }

  private static String position(Dump dump) {
    if (dump.calls().isEmpty()) {
      return "made no call";
    }
    return (dump.isWaiting() ? "was in " : "had finished ") + describe(dump.calls().getLast());
  }

  private Optional<String> disagreement() {
    Map<Long, Long> stamps = new HashMap<>();
    long earliest = Long.MAX_VALUE;
    for (Dump dump : dumps) {
      for (Call call : dump.calls()) {
        if (stamps.computeIfAbsent(call.number(), _ -> call.stamp()) != call.stamp()) {
          earliest = Math.min(earliest, call.number());
        }
      }
    }
    return earliest == Long.MAX_VALUE ? Optional.empty() : Optional.of(disagreementAt(earliest));
  }

  private String disagreementAt(long number) {
    Map<String, BitSet> versions =
        group(
            dump -> {
              Call call = dump.call(number);
              return call == null ? null : call.arguments().toString();
            });
    if (versions.size() == 1) {
      return "First disagreement: at or before call " + number + ", in what the dumps do not hold.";
    }
    StringJoiner text =
        new StringJoiner(" but ", "First disagreement: call " + number + " is ", ".");
    versions.forEach((call, who) -> text.add(call + " on " + ranks(who)));
    return text.toString();
  }

  private Optional<String> reportedMismatch() {
    return group(Dump::failure).keySet().stream()
        .filter(failure -> failure.startsWith("MismatchException"))
        .findFirst()
        .map(_ -> "The ranks disagreed, as the MismatchException above says.");
  }

  /** Names the ranks that the others wait for: those furthest behind, and those with no dump. */
  private Optional<String> missingRanks() {
    Optional<Dump> waiter =
        dumps.stream().filter(Dump::isWaiting).min(Comparator.comparingLong(Dump::lastNumber));
    if (waiter.isEmpty()) {
      return missing.isEmpty()
          ? Optional.empty()
          : Optional.of("No disagreement or waiting among the ranks with a dump.");
    }
    Call awaited = waiter.get().calls().getLast();
    BitSet late = select(dump -> dump.lastNumber() < awaited.number());
    if (!late.isEmpty()) {
      return Optional.of(
          "Straggler: " + identify(late) + " did not reach " + describe(awaited) + ".");
    }
    if (!missing.isEmpty()) {
      return Optional.of(
          "Straggler: probably "
              + ranks(missing)
              + ", with no dump (killed, stuck, or dumped elsewhere); the others reached "
              + describe(awaited)
              + ".");
    }
    return Optional.of(
        "No rank is missing from " + describe(awaited) + ": see the failures, and the network.");
  }

  /** Finds a slow rank: it spends far less time in calls than the others, which wait for it. */
  private Optional<String> slowRank() {
    if (dumps.size() < 2 || dumps.stream().anyMatch(dump -> dump.calls().isEmpty())) {
      return Optional.empty();
    }
    long from = dumps.stream().mapToLong(d -> d.calls().getFirst().number()).max().orElseThrow();
    long to = dumps.stream().mapToLong(Dump::lastNumber).min().orElseThrow();
    record Wait(int rank, double seconds) {}
    List<Wait> waits =
        dumps.stream()
            .map(dump -> new Wait(dump.rank(), secondsInCalls(dump, from, to)))
            .sorted(Comparator.comparingDouble(Wait::seconds))
            .toList();
    Wait least = waits.getFirst();
    double typical = waits.get(waits.size() / 2).seconds();
    if (typical < 2 * least.seconds() + NOTABLE_WAIT_SECONDS) {
      return Optional.empty();
    }
    return Optional.of(
        Text.format(
            "Straggler: %s spent %.3f s in calls %d to %d, while others waited %.3f s in them.",
            identify(select(dump -> dump.rank() == least.rank())),
            least.seconds(),
            from,
            to,
            typical));
  }

  private static double secondsInCalls(Dump dump, long from, long to) {
    return dump.calls().stream()
        .filter(call -> call.number() >= from && call.number() <= to)
        .mapToDouble(call -> call.duration() / 1e9)
        .sum();
  }

  private String identify(BitSet who) {
    if (who.cardinality() > 1) {
      return ranks(who);
    }
    Dump dump = dumps.stream().filter(each -> who.get(each.rank())).findFirst().orElseThrow();
    String inJob = dump.jobRank() == dump.rank() ? "" : "rank " + dump.jobRank() + " of the job, ";
    return Text.format("%s (%shost %s, pid %d)", ranks(who), inJob, dump.host(), dump.pid());
  }

  private BitSet select(Predicate<Dump> test) {
    BitSet who = new BitSet();
    dumps.stream().filter(test).forEach(dump -> who.set(dump.rank()));
    return who;
  }

  private Map<String, BitSet> group(Function<Dump, @Nullable String> property) {
    Map<String, BitSet> groups = new LinkedHashMap<>();
    for (Dump dump : dumps) {
      String value = property.apply(dump);
      if (value != null) {
        groups.computeIfAbsent(value, _ -> new BitSet()).set(dump.rank());
      }
    }
    return groups;
  }

  private static String describe(Call call) {
    return "call " + call.number() + ", " + call.arguments();
  }

  /** Returns text such as {@code ranks 0, 2-5}. */
  private static String ranks(BitSet who) {
    StringJoiner runs = new StringJoiner(", ", who.cardinality() == 1 ? "rank " : "ranks ", "");
    for (int from = who.nextSetBit(0); from >= 0; ) {
      int to = who.nextClearBit(from) - 1;
      runs.add(from == to ? Integer.toString(from) : from + "-" + to);
      from = who.nextSetBit(to + 1);
    }
    return runs.toString();
  }
}
