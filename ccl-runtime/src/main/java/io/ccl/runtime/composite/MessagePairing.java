package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Transfer;
import io.ccl.runtime.p2p.PreparedMessages;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/**
 * Pairs each send of a prepared step with its receive: the first send with a given source,
 * destination and tag goes to the first such receive, and so on. Every rank checks all pairs, so
 * that all report the same mismatch.
 */
final class MessagePairing {
  private static final int WORDS = 5;

  private record Route(int source, int destination, long tag) {}

  /** The send or receive at an index of a rank's list. */
  private record End(boolean sends, Route route, int index, DataType<?> type, long count) {
    String contents() {
      return count + " " + type;
    }
  }

  private MessagePairing() {}

  static void pair(UnevenCalls exchange, int rank, int step, PreparedMessages messages) {
    List<End> ends = decode(exchange.allGather(encode(messages.transfers())));
    Map<Route, Queue<End>> receives = new LinkedHashMap<>();
    for (End end : ends) {
      if (!end.sends) {
        receives.computeIfAbsent(end.route, _ -> new ArrayDeque<>()).add(end);
      }
    }
    for (End send : ends) {
      if (send.sends) {
        End receive = takeReceive(receives, send);
        long wireTag = ((long) step << Integer.SIZE) | send.index;
        if (send.route.source == rank) {
          messages.setWireTag(send.index, wireTag);
        }
        if (send.route.destination == rank) {
          messages.setWireTag(receive.index, wireTag);
        }
      }
    }
    for (Queue<End> unpaired : receives.values()) {
      End receive = unpaired.peek();
      if (receive != null) {
        throw mismatch(receive.route, "has no send for it", "receives " + receive.contents());
      }
    }
  }

  private static End takeReceive(Map<Route, Queue<End>> receives, End send) {
    Queue<End> candidates = receives.get(send.route);
    End receive = candidates == null ? null : candidates.poll();
    if (receive == null || receive.type != send.type || receive.count != send.count) {
      throw mismatch(
          send.route,
          "sends " + send.contents(),
          receive == null
              ? "has no receive for it" + otherTags(receives, send.route)
              : "receives " + receive.contents());
    }
    return receive;
  }

  private static String otherTags(Map<Route, Queue<End>> receives, Route route) {
    List<Long> tags =
        receives.keySet().stream()
            .filter(each -> each.source == route.source && each.destination == route.destination)
            .map(Route::tag)
            .limit(10)
            .toList();
    return tags.isEmpty() ? "" : " (its receives from that rank have tags " + tags + ")";
  }

  private static MismatchException mismatch(Route route, String atSource, String atDestination) {
    return new MismatchException(
        ("prepare: message with tag %d from rank %d to rank %d: the sender %s, but the receiver %s."
                + " Both ends of a message must be in the same step")
            .formatted(route.tag, route.source, route.destination, atSource, atDestination));
  }

  private static long[] encode(List<Transfer> transfers) {
    long[] words = new long[WORDS * transfers.size()];
    int at = 0;
    for (Transfer transfer : transfers) {
      MessageBuffers side = transfer.send.present ? transfer.send : transfer.receive;
      words[at++] = transfer.send.present ? 1 : 0;
      words[at++] = side.peer;
      words[at++] = side.tag;
      words[at++] = side.type.code();
      words[at++] = side.count;
    }
    return words;
  }

  private static List<End> decode(long[][] byRank) {
    List<End> ends = new ArrayList<>();
    for (int rank = 0; rank < byRank.length; rank++) {
      long[] words = byRank[rank];
      for (int at = 0; at < words.length; at += WORDS) {
        boolean sends = words[at] == 1;
        int peer = (int) words[at + 1];
        Route route = new Route(sends ? rank : peer, sends ? peer : rank, words[at + 2]);
        DataType<?> type = DataType.values().get((int) words[at + 3]);
        ends.add(new End(sends, route, at / WORDS, type, words[at + 4]));
      }
    }
    return ends;
  }
}
