package io.ccl.runtime.membership;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/** The simulation's clock, its only source of randomness, and its trace. Times are nanoseconds. */
final class EventQueue {
  static final long MILLIS = 1_000_000;
  static final long SECONDS = 1000 * MILLIS;
  static final long NEVER = Long.MAX_VALUE / 4;

  private record Event(long time, long order, Runnable action) implements Comparable<Event> {
    @Override
    public int compareTo(Event other) {
      return time == other.time ? Long.compare(order, other.order) : Long.compare(time, other.time);
    }
  }

  final SplittableRandom random;
  final List<String> trace = new ArrayList<>();
  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private final boolean tracing;
  private long now;
  private long scheduled;

  EventQueue(long seed, boolean tracing) {
    this.random = new SplittableRandom(seed);
    this.tracing = tracing;
  }

  long now() {
    return now;
  }

  void after(long delay, Runnable action) {
    events.add(new Event(now + delay, scheduled++, action));
  }

  /** Moves the clock to the next event and runs it. Returns false if there is none. */
  boolean runNext() {
    Event next = events.poll();
    if (next != null) {
      now = next.time;
      next.action.run();
    }
    return next != null;
  }

  /** Returns a time between the two, with each order of magnitude equally likely. */
  long between(long least, long most) {
    return (long) (least * StrictMath.pow((double) most / least, random.nextDouble()));
  }

  long oneOf(long... values) {
    return values[random.nextInt(values.length)];
  }

  void log(Supplier<String> line) {
    if (tracing) {
      trace.add(String.format(Locale.ROOT, "%10.6f %s", now / 1e9, line.get()));
    }
  }
}
