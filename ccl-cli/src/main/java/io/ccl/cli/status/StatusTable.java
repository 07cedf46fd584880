package io.ccl.cli.status;

import io.ccl.cli.support.Text;
import io.ccl.internal.JobStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** A job's status for people: a row for each rank, and then what holds the job up. */
final class StatusTable {
  private static final List<String> TITLES =
      List.of("rank", "host", "pid", "state", "last call", "waits for");

  private StatusTable() {}

  static String of(JobStatus job) {
    List<List<String>> rows = new ArrayList<>(List.of(TITLES));
    job.ranks().forEach(rank -> rows.add(cells(rank).stream().map(Text::line).toList()));
    int[] widths = new int[TITLES.size()];
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], row.get(i).length());
      }
    }
    StringJoiner text = new StringJoiner("\n");
    text.add(
        Text.line("job " + (job.name().isEmpty() ? job.id() : job.name()))
            + (": " + job.ranks().size() + " ranks")
            + (job.newcomers() == 0 ? "" : ", and " + job.newcomers() + " waiting to join"));
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < widths.length; i++) {
        line.append(row.get(i)).repeat(' ', widths[i] + 2 - row.get(i).length());
      }
      text.add(line.toString().stripTrailing());
    }
    job.ranks().stream()
        .filter(rank -> !rank.failure().isEmpty())
        .findFirst()
        .ifPresent(rank -> text.add("Failure: " + Text.line(rank.failure())));
    return text.add(verdict(job)).toString();
  }

  private static List<String> cells(JobStatus.Rank rank) {
    String whom = rank.waitingFor().isEmpty() ? "" : ranks(rank.waitingFor()) + " in ";
    return List.of(
        Integer.toString(rank.rank()),
        rank.host(),
        Long.toString(rank.pid()),
        rank.state().name().toLowerCase(Locale.ROOT),
        rank.lastCall().isEmpty()
            ? "-"
            : rank.lastCall() + ", " + seconds(rank.millisSinceLastCall()) + " ago",
        rank.waitingIn().isEmpty()
            ? "-"
            : whom + rank.waitingIn() + ", for " + seconds(rank.millisWaiting()));
  }

  private static String verdict(JobStatus job) {
    if (job.deadlock()) {
      return "Likely deadlock: the waiting ranks wait only for each other.";
    }
    if (job.stragglers().isEmpty()) {
      return "No straggler.";
    }
    return (job.stragglers().size() == 1 ? "Straggler: " : "Stragglers: ")
        + ranks(job.stragglers())
        + ".";
  }

  private static String ranks(List<Integer> ranks) {
    int shown = 8;
    return (ranks.size() == 1 ? "rank " : "ranks ")
        + ranks.stream().limit(shown).map(String::valueOf).collect(Collectors.joining(", "))
        + (ranks.size() > shown ? " and " + (ranks.size() - shown) + " more" : "");
  }

  private static String seconds(long millis) {
    return Text.format("%.1f s", millis / 1000.0);
  }
}
