package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.runtime.trace.Stamps;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Receives that wait for a message, and messages that wait for a receive. Each source and tag has
 * its own queue, so the cost of a match does not grow with how many wait. Sequence numbers pick the
 * oldest where a receive takes any source.
 */
final class Matching {
  /** The most payload that a {@link Run} of several messages holds. */
  private static final int RUN_BYTES = 4096;

  /**
   * A message that no receive had asked for when it came.
   *
   * @param data holds its payload at {@code offset}; null if the message is only offered
   */
  @SuppressWarnings("ArrayRecordComponent") // Only offers are compared, and they have none.
  record UnexpectedMessage(int source, MessageHeader frame, byte @Nullable [] data, int offset) {}

  /** A record's own methods are linked at their first use, which would delay the first message. */
  private record Key(int source, long tag) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Key key && key.source == source && key.tag == tag;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(Stamps.mix(tag, source));
    }
  }

  private record Posted(MessageRequest request, long sequence) {}

  /**
   * Unmatched messages that came one straight after another, and differ in their payload alone. A
   * flood of tiny messages then takes little more memory than its payload.
   */
  private static final class Run {
    final MessageHeader frame;
    final long sequence;
    final int bytesEach;
    byte @Nullable [] data;
    int messages = 1;
    int taken;

    /** The next run of its queue. The last points to the first, so a queue needs only its last. */
    Run next = this;

    Run(UnexpectedMessage first, long sequence) {
      this.frame = first.frame;
      this.sequence = sequence;
      this.data = first.data;
      this.bytesEach = data == null ? 0 : data.length;
    }

    boolean tryAppend(UnexpectedMessage arrival) {
      int end = (messages + 1) * bytesEach;
      if (data == null
          || arrival.data == null
          || !frame.isEagerLike(arrival.frame)
          || Math.max(end, messages) > RUN_BYTES) {
        return false;
      }
      if (data.length < end) {
        data = Arrays.copyOf(data, Math.min(2 * end, RUN_BYTES));
      }
      System.arraycopy(arrival.data, 0, data, end - bytesEach, bytesEach);
      messages++;
      return true;
    }
  }

  private final int size;
  private final Map<Key, ArrayDeque<Posted>> receives = new HashMap<>();
  private final Map<Key, Run> lastRuns = new HashMap<>();
  private final Set<UnexpectedMessage> offers = new LinkedHashSet<>();
  private final Set<UnexpectedMessage> blockingOffers = new LinkedHashSet<>();
  private long sequence;

  Matching(int size) {
    this.size = size;
  }

  /** Returns the message for a receive, or keeps the receive and returns null. */
  @Nullable UnexpectedMessage post(MessageRequest request) {
    Key wanted = new Key(request.receive().source(), request.receive().tag());
    Key key = wanted.source == Engine.ANY_SOURCE ? oldestSource(wanted.tag) : wanted;
    Run last = key == null ? null : lastRuns.get(key);
    if (key == null || last == null) {
      receives
          .computeIfAbsent(wanted, _ -> new ArrayDeque<>(2))
          .add(new Posted(request, ++sequence));
      return null;
    }
    Run first = last.next;
    UnexpectedMessage arrival =
        new UnexpectedMessage(key.source, first.frame, first.data, first.taken * first.bytesEach);
    if (++first.taken == first.messages) {
      last.next = first.next;
      if (first.sequence == last.sequence) {
        lastRuns.remove(key);
      }
    }
    if (arrival.data == null) {
      offers.remove(arrival);
      blockingOffers.remove(arrival);
    }
    return arrival;
  }

  private @Nullable Key oldestSource(long tag) {
    Key oldest = null;
    long lowest = Long.MAX_VALUE;
    for (int source = 0; source < size && !lastRuns.isEmpty(); source++) {
      Key key = new Key(source, tag);
      Run last = lastRuns.get(key);
      if (last != null && last.next.sequence < lowest) {
        oldest = key;
        lowest = last.next.sequence;
      }
    }
    return oldest;
  }

  /** Removes and returns the oldest receive that takes this message, if there is one. */
  @Nullable MessageRequest takeReceive(int source, long tag) {
    Key exact = new Key(source, tag);
    Key any = new Key(Engine.ANY_SOURCE, tag);
    ArrayDeque<Posted> ofSource = receives.get(exact);
    ArrayDeque<Posted> ofAny = receives.get(any);
    boolean takesAny =
        ofSource == null
            || (ofAny != null && ofAny.getFirst().sequence < ofSource.getFirst().sequence);
    ArrayDeque<Posted> queue = takesAny ? ofAny : ofSource;
    if (queue == null) {
      return null;
    }
    if (queue.size() == 1) {
      receives.remove(takesAny ? any : exact);
    }
    return queue.removeFirst().request;
  }

  /** Keeps a message, whose payload must be all of its array. */
  void keep(UnexpectedMessage arrival) {
    Key key = new Key(arrival.source, arrival.frame.tag());
    Run last = lastRuns.get(key);
    if (last != null && last.sequence == sequence && last.tryAppend(arrival)) {
      return;
    }
    Run run = new Run(arrival, ++sequence);
    if (last != null) {
      run.next = last.next;
      last.next = run;
    }
    lastRuns.put(key, run);
    if (arrival.data == null) {
      offers.add(arrival);
      if (arrival.frame.blocking()) {
        blockingOffers.add(arrival);
      }
    }
  }

  /** Returns the messages whose senders are waiting for a receive. */
  Collection<UnexpectedMessage> offers() {
    return offers;
  }

  /** Returns those of the {@link #offers} that come from a blocking send. */
  Collection<UnexpectedMessage> blockingOffers() {
    return blockingOffers;
  }

  /** Removes and returns the receives that nothing has matched. */
  List<MessageRequest> takeReceives() {
    List<MessageRequest> all = new ArrayList<>();
    receives.values().forEach(queue -> queue.forEach(posted -> all.add(posted.request)));
    receives.clear();
    return all;
  }

  void clear() {
    receives.clear();
    lastRuns.clear();
    offers.clear();
    blockingOffers.clear();
  }
}
