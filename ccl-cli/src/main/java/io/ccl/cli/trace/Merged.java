package io.ccl.cli.trace;

import io.ccl.cli.support.UsageException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** The latest dump of each rank, by communicator. */
final class Merged {
  private record Key(String job, String communicator) {}

  private final Map<Key, NavigableMap<Integer, Dump>> dumps = new HashMap<>();

  void add(Dump dump) {
    NavigableMap<Integer, Dump> ranks =
        dumps.computeIfAbsent(new Key(dump.job(), dump.communicator()), _ -> new TreeMap<>());
    int size = ranks.isEmpty() ? dump.size() : ranks.firstEntry().getValue().size();
    UsageException.unless(
        size == dump.size(),
        "is damaged: it has " + dump.size() + " ranks where the other dumps have " + size);
    ranks.merge(dump.rank(), dump, (old, next) -> next.writtenAt() > old.writtenAt() ? next : old);
  }

  /** Returns each communicator's dumps in rank order, and the communicators by earliest dump. */
  List<List<Dump>> communicators() {
    List<List<Dump>> all = new ArrayList<>();
    dumps.values().forEach(ranks -> all.add(List.copyOf(ranks.values())));
    all.sort(Comparator.comparingLong(Merged::firstWritten));
    return all;
  }

  private static long firstWritten(Collection<Dump> ranks) {
    return ranks.stream().mapToLong(Dump::writtenAt).min().orElseThrow();
  }
}
