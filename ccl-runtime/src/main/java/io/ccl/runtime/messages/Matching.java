package io.ccl.runtime.messages;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Receives that wait for a message, and messages that wait for a receive: by tag, oldest first. */
final class Matching {
  /**
   * A message that no receive has taken.
   *
   * @param payload null if it is only offered
   */
  record Arrival(int source, Frame frame, @Nullable Buffer<?> payload) {}

  private final Map<Long, ArrayDeque<Errand>> receives = new HashMap<>();
  private final Map<Long, ArrayDeque<Arrival>> arrivals = new HashMap<>();

  /** Returns the message for a receive, or keeps the receive and returns null. */
  @Nullable Arrival post(Errand errand) {
    long tag = errand.receive().tag();
    Arrival arrival = take(arrivals, tag, it -> admits(errand, it.source));
    if (arrival == null) {
      receives.computeIfAbsent(tag, _ -> new ArrayDeque<>(2)).add(errand);
    }
    return arrival;
  }

  @Nullable Errand takeReceive(int source, long tag) {
    return take(receives, tag, errand -> admits(errand, source));
  }

  void keep(Arrival arrival) {
    arrivals.computeIfAbsent(arrival.frame.tag(), _ -> new ArrayDeque<>(2)).add(arrival);
  }

  /** Returns the long messages whose senders are waiting. */
  List<Arrival> offers() {
    return arrivals.values().stream()
        .flatMap(Collection::stream)
        .filter(it -> it.payload == null)
        .toList();
  }

  /** Removes and returns the receives that nothing has matched. */
  List<Errand> takeReceives() {
    List<Errand> all = receives.values().stream().flatMap(Collection::stream).toList();
    receives.clear();
    return all;
  }

  void clear() {
    receives.clear();
    arrivals.clear();
  }

  private static boolean admits(Errand errand, int source) {
    return errand.receive().source() == source || errand.receive().source() == Engine.ANY_SOURCE;
  }

  private static <V> @Nullable V take(
      Map<Long, ArrayDeque<V>> byTag, long tag, Predicate<V> wanted) {
    ArrayDeque<V> waiting = byTag.get(tag);
    if (waiting == null) {
      return null;
    }
    for (Iterator<V> each = waiting.iterator(); each.hasNext(); ) {
      V candidate = each.next();
      if (wanted.test(candidate)) {
        each.remove();
        if (waiting.isEmpty()) {
          byTag.remove(tag);
        }
        return candidate;
      }
    }
    return null;
  }
}
