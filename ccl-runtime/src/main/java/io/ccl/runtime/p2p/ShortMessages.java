package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Messages;
import io.ccl.runtime.progress.Backoff;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankTransport;
import org.jspecify.annotations.Nullable;

/**
 * Sends or receives one short eager message with no request, queue or matching, which would
 * otherwise be a third of its latency. The {@link MessageEngine} uses it only while it has no
 * unfinished request, so nothing else can be ahead of the message or waiting for it.
 */
final class ShortMessages implements FragmentSink {
  /** A longer message is seldom one fragment, and gains little. */
  static final long MOST_BYTES = 8 << 10;

  private final RankTransport transport;
  private final Endpoints endpoints;
  private final Matching matching;
  private final Backoff backoff;

  // The receive in progress, for the sink.
  private @Nullable Buffer<?> room;
  private boolean exact;
  private int source;
  private long tag;
  private long received;

  ShortMessages(RankTransport transport, Endpoints endpoints, Matching matching, Backoff backoff) {
    this.backoff = backoff;
    this.transport = transport;
    this.endpoints = endpoints;
    this.matching = matching;
  }

  boolean trySend(Buffer<?> data, int destination, long sendTag, CallCounters counters) {
    SendQueue queue = endpoints.get(destination).sendQueue;
    if (!queue.isEmpty() || !queue.hasCreditFor(data.bytes())) {
      return false;
    }
    queue.sendShort(data, sendTag);
    count(counters, data.bytes(), 0);
    return true;
  }

  /** Polls for as long as it is worth spinning. It gives up at the first other frame. */
  long tryReceive(
      Buffer<?> buffer, boolean fills, int peer, long wantedTag, CallCounters counters) {
    if (!endpoints.get(peer).reader.isBetweenFrames() || matching.hasUnexpected(peer, wantedTag)) {
      return Messages.DECLINED;
    }
    room = buffer;
    exact = fills;
    source = peer;
    tag = wantedTag;
    received = Messages.DECLINED;
    backoff.reset();
    boolean arrived;
    do {
      arrived = endpoints.tryReceive(peer, this);
    } while (!arrived && backoff.spin());
    room = null;
    if (!arrived || received == Messages.DECLINED) {
      return Messages.DECLINED;
    }
    count(counters, 0, received * buffer.type().byteSize());
    return received;
  }

  @Override
  @SuppressWarnings("NullAway") // The room is set while the transport is asked.
  public long accept(long stamp, HostMemory memory, long offset, long bytes) {
    PeerEndpoint endpoint = endpoints.get(source);
    MessageHeader header = endpoint.reader.peekSoleEager(stamp, memory, offset, bytes);
    if (header == null
        || header.tag() != tag
        || header.type() != room.type()
        || (exact ? header.count() != room.count() : header.count() > room.count())) {
      return endpoints.accept(stamp, memory, offset, bytes);
    }
    endpoint.receiveShort(room, memory, offset + MessageHeader.BYTES, bytes - MessageHeader.BYTES);
    received = header.count();
    return bytes;
  }

  private void count(CallCounters counters, long sent, long arrived) {
    counters.clear();
    counters.name("eager", transport.name());
    counters.steps = 1;
    counters.bytesSent = sent;
    counters.bytesReceived = arrived;
  }
}
