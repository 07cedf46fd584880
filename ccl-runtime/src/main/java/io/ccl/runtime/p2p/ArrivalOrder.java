package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Each source's unexpected messages in the order of their arrival, whatever their tags. They are
 * linked through their own fields.
 */
final class ArrivalOrder {
  private final @Nullable UnexpectedMessages[] first;
  private final @Nullable UnexpectedMessages[] last;

  ArrivalOrder(int size) {
    this.first = new UnexpectedMessages[size];
    this.last = new UnexpectedMessages[size];
  }

  void add(UnexpectedMessages message) {
    UnexpectedMessages earlier = last[message.source];
    message.earlier = earlier;
    if (earlier == null) {
      first[message.source] = message;
    } else {
      earlier.later = message;
    }
    last[message.source] = message;
  }

  void remove(UnexpectedMessages message) {
    if (message.earlier == null) {
      first[message.source] = message.later;
    } else {
      message.earlier.later = message.later;
    }
    if (message.later == null) {
      last[message.source] = message.earlier;
    } else {
      message.later.earlier = message.earlier;
    }
    message.earlier = null;
    message.later = null;
  }

  /** Returns the message that arrived first of those that a receive or a probe selects. */
  @Nullable UnexpectedMessages oldest(MessageRequest request) {
    int peer = request.receive.peer;
    boolean any = peer == Engine.ANY_SOURCE;
    UnexpectedMessages oldest = null;
    for (int source = any ? 0 : peer; source < (any ? first.length : peer + 1); source++) {
      UnexpectedMessages each = first[source];
      while (each != null && !request.selects(source, each.header.tag())) {
        each = each.later;
      }
      if (each != null && (oldest == null || each.sequence < oldest.sequence)) {
        oldest = each;
      }
    }
    return oldest;
  }

  void clear() {
    Arrays.fill(first, null);
    Arrays.fill(last, null);
  }
}
