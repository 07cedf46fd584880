package io.ccl.runtime.p2p;

import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.LaneSender;
import io.ccl.runtime.progress.ClosedArenas;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Connects a communicator's endpoints to the transport. It makes each on first use, and lists those
 * that need polling: the ones with an unfinished request, or with frames still to send.
 */
final class Endpoints implements FragmentSink {
  private static final int LOOPBACK_BYTES = 64 << 10;

  private final Membership membership;
  private final RankTransport transport;
  private final Lifecycle lifecycle;
  private final PeerEndpoint.Shared shared;
  private final LaneSender sender;
  private final @Nullable PeerEndpoint[] byRank;
  private final int[] polledRanks;
  private int polledCount;
  private @Nullable HostMemory loopbackStage;
  private int receivingFrom;
  private boolean lentMemoryClosed;

  /** A count that rises whenever any message moves. */
  long traffic;

  Endpoints(
      Membership membership,
      RankTransport transport,
      Lifecycle lifecycle,
      PeerEndpoint.Shared shared) {
    this.membership = membership;
    this.transport = transport;
    this.lifecycle = lifecycle;
    this.shared = shared;
    this.sender = new LaneSender(transport, Lane.MESSAGE, shared.memory(), membership.size());
    this.byRank = new PeerEndpoint[membership.size()];
    this.polledRanks = new int[membership.size()];
  }

  PeerEndpoint get(int peer) {
    PeerEndpoint endpoint = byRank[peer];
    if (endpoint == null) {
      endpoint = new PeerEndpoint(peer, this, shared);
      byRank[peer] = endpoint;
    }
    return endpoint;
  }

  boolean isClosing() {
    return !lifecycle.isOpen();
  }

  void startPolling(PeerEndpoint endpoint) {
    if (!endpoint.polled) {
      endpoint.polled = true;
      polledRanks[polledCount++] = endpoint.peer;
    }
  }

  int polledCount() {
    return polledCount;
  }

  PeerEndpoint polled(int index) {
    return get(polledRanks[index]);
  }

  /** Removes an endpoint from the list, and moves the last one to its index. */
  void stopPolling(int index) {
    polled(index).polled = false;
    polledRanks[index] = polledRanks[--polledCount];
  }

  long trySend(PeerEndpoint endpoint, DeviceMemory source, long offset, long bytes) {
    long taken =
        endpoint.peer == shared.rank()
            ? loopBack(endpoint.reader, source, offset, bytes)
            : sender.trySend(endpoint.peer, MessageHeader.STAMP, source, offset, bytes);
    endpoint.traffic += taken;
    traffic += taken;
    return taken;
  }

  private long loopBack(MessageReader reader, DeviceMemory source, long offset, long bytes) {
    if (source instanceof HostMemory host) {
      return reader.accept(MessageHeader.STAMP, host, offset, bytes);
    }
    if (loopbackStage == null) {
      loopbackStage = HostMemory.of(MemorySegment.ofArray(new byte[LOOPBACK_BYTES]));
    }
    long length = Math.min(bytes, LOOPBACK_BYTES);
    shared.bytes().copy(loopbackStage, 0, source, offset, length);
    return reader.accept(MessageHeader.STAMP, loopbackStage, 0, length);
  }

  /**
   * Gives one fragment from another rank to a sink, usually this, and returns whether there was
   * one.
   */
  boolean tryReceive(int peer, FragmentSink sink) {
    receivingFrom = peer;
    long taken;
    try {
      taken = transport.tryReceive(Lane.MESSAGE, peer, sink);
    } catch (IllegalStateException e) {
      throw lentMemoryClosed ? ClosedArenas.blame(membership, peer) : e;
    }
    if (taken == 0) {
      return false;
    }
    get(peer).traffic += taken;
    traffic += taken;
    return true;
  }

  @Override
  public long accept(long stamp, HostMemory memory, long offset, long bytes) {
    try {
      return get(receivingFrom).reader.accept(stamp, memory, offset, bytes);
    } catch (IllegalStateException e) {
      lentMemoryClosed = ClosedArenas.isClosed(memory);
      throw e;
    }
  }

  /** Frees staging memory, once the transport is closed. */
  void free() {
    sender.free();
  }
}
