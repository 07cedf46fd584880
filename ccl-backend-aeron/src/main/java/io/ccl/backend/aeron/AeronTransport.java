package io.ccl.backend.aeron;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * A transport with one Aeron stream for each peer, lane and direction. Its calls also run the
 * rank's driver.
 */
final class AeronTransport implements RankTransport {
  private static final List<Lane> LANES = List.of(Lane.values());

  /**
   * One trySend stops after this many bytes, so that the rank also receives while the data is in
   * cache.
   */
  private static final int BURST_BYTES = 128 * 1024;

  /**
   * IPC needs the driver only to open streams and advance windows, so a wait runs it once in this
   * many polls.
   */
  private static final int WAITS_PER_PUMP = 64;

  private final MediaType kind;
  private final AeronNode node;
  private final GroupChannels channels;
  private final InboundStream[] inbounds;
  private final @Nullable OutboundStream[] outbounds;
  private final List<OutboundStream> openOutbounds = new ArrayList<>();
  private final BiFunction<Lane, Integer, OutboundStream> opener;
  private final int bytesPerPump;
  private final StreamErrors.Watch errors;
  private int bytesSincePump;
  private int waits;
  private boolean closed;
  private int inboundsClosed;
  private boolean released;

  AeronTransport(
      MediaType kind,
      AeronNode node,
      StreamErrors.Watch errors,
      GroupChannels channels,
      List<InboundStream> inbounds,
      BiFunction<Lane, Integer, OutboundStream> opener,
      int termBytes) {
    this.kind = kind;
    this.node = node;
    this.channels = channels;
    this.inbounds = inbounds.toArray(InboundStream[]::new);
    this.outbounds = new OutboundStream[inbounds.size()];
    this.opener = opener;
    this.bytesPerPump = termBytes / 16;
    this.errors = errors;
  }

  @Override
  public String name() {
    return kind.backendName();
  }

  @Override
  public boolean isMemory() {
    return kind == MediaType.IPC;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    checkOpen();
    OutboundStream outbound = outbound(lane, peer);
    long taken = 0;
    while (taken < bytes && taken < BURST_BYTES) {
      int length = outbound.send(stamp, source, offset + taken, bytes - taken);
      if (length == 0) {
        pumpWhileWaiting(kind == MediaType.UDP);
        break;
      }
      taken += length;
      if (kind == MediaType.UDP) {
        node.pump();
      }
    }
    return taken;
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    checkOpen();
    InboundStream inbound = inbounds[GroupIds.index(lane, peer)];
    int consumed = inbound.receive(sink);
    if (consumed < 0) {
      // The runtime polls every peer for messages, but in a collective only the peers that will
      // send. So an unopened stream is expected to open only on the collective lane.
      if (!pumpWhileWaiting(inbound.isOpen() ? kind == MediaType.UDP : lane == Lane.COLLECTIVE)) {
        return 0;
      }
      consumed = Math.max(0, inbound.receive(sink));
    }
    // The sender's window opens only when this rank's driver sees what was consumed.
    bytesSincePump += consumed;
    if (bytesSincePump >= bytesPerPump) {
      pump();
    }
    return consumed;
  }

  @Override
  public boolean flush(Lane lane) {
    checkOpen();
    boolean flushed = true;
    for (int i = 0; kind == MediaType.UDP && i < openOutbounds.size(); i++) {
      OutboundStream outbound = openOutbounds.get(i);
      if (outbound.lane() == lane && outbound.holdsBytes()) {
        pump();
        flushed &= !outbound.holdsBytes();
      }
    }
    return flushed;
  }

  @Override
  public boolean drain() {
    checkOpen();
    pump();
    boolean drained = true;
    for (OutboundStream outbound : openOutbounds) {
      drained &= outbound.isDelivered();
    }
    return drained;
  }

  @Override
  public Optional<String> evidence(int peer) {
    if (closed) {
      return Optional.empty();
    }
    // This rank's own faults end streams too, and must not be blamed on the peer.
    checkOwnFaults();
    String evidence = failure(peer);
    if (evidence == null || !node.lock().tryLock()) {
      return Optional.empty();
    }
    try {
      node.runUntilIdle();
      if (node.own().hasEvents()) {
        // A postponed event may still open a stream that holds the peer's last bytes.
        return Optional.empty();
      }
    } finally {
      node.lock().unlock();
    }
    for (Lane lane : LANES) {
      if (inbounds[GroupIds.index(lane, peer)].hasFragment()) {
        return Optional.empty();
      }
    }
    return Optional.of(evidence);
  }

  @Override
  public void close() {
    if (released) {
      return;
    }
    // Each step is idempotent, so a second close can finish one that ran out of heap.
    closed = true;
    node.lock().lock();
    try {
      node.runUntilIdle();
      channels.close(
          peer -> LANES.stream().anyMatch(lane -> inbounds[GroupIds.index(lane, peer)].isOpen()));
      openOutbounds.forEach(OutboundStream::close);
      node.recordClosedLogs();
      for (; inboundsClosed < inbounds.length; inboundsClosed++) {
        node.closeOnceEnded(inbounds[inboundsClosed]);
      }
      errors.close();
      released = true;
      node.runUntilIdle();
    } finally {
      node.lock().unlock();
    }
  }

  private @Nullable String failure(int peer) {
    String failure = channels.hasLeft(peer) ? "it closed its Aeron transport" : null;
    for (int i = 0; i < LANES.size() && failure == null; i++) {
      int index = GroupIds.index(LANES.get(i), peer);
      OutboundStream outbound = outbounds[index];
      failure = inbounds[index].failure();
      if (failure == null && outbound != null) {
        failure = outbound.failure();
      }
    }
    return failure;
  }

  private OutboundStream outbound(Lane lane, int peer) {
    int index = GroupIds.index(lane, peer);
    OutboundStream outbound = outbounds[index];
    if (outbound == null) {
      outbound = opener.apply(lane, peer);
      outbounds[index] = outbound;
      openOutbounds.add(outbound);
    }
    return outbound;
  }

  /**
   * Runs the driver if the wait depends on it, and otherwise occasionally. Returns whether it ran.
   */
  private boolean pumpWhileWaiting(boolean dependsOnDriver) {
    boolean due = dependsOnDriver || ++waits % WAITS_PER_PUMP == 0;
    if (due) {
      pump();
    }
    return due;
  }

  private void pump() {
    bytesSincePump = 0;
    node.pump();
    checkOwnFaults();
  }

  private void checkOwnFaults() {
    errors.check();
    node.checkDriver();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the " + name() + " transport is closed");
    }
  }
}
