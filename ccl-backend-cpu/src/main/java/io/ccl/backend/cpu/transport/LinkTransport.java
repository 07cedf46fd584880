package io.ccl.backend.cpu.transport;

import io.ccl.ReduceOp;
import io.ccl.backend.cpu.ring.GroupReduction;
import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A transport with one {@link SharedLink} for each peer and lane. It serves both threads and
 * processes.
 */
final class LinkTransport implements RankTransport {
  private static final int LANES = Lane.values().length;

  private final LinkMemory linkMemory;
  private final @Nullable SharedLink[] links;
  private @Nullable GroupReduction groupReduction;
  private boolean closed;

  LinkTransport(LinkMemory linkMemory, int size) {
    this.linkMemory = linkMemory;
    this.links = new SharedLink[size * LANES];
  }

  @Override
  public String name() {
    return linkMemory.name();
  }

  @Override
  public boolean isMemory() {
    return true;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    return link(lane, peer).trySend(stamp, source, offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    SharedLink link = linkInUse(lane, peer);
    return link == null ? 0 : link.tryReceive(sink);
  }

  @Override
  public Shortcut tryReduceInPlace(
      int peer,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes) {
    return link(Lane.COLLECTIVE, peer).tryReduceInPlace(stamp, device, op, memory, offset, bytes);
  }

  @Override
  public Shortcut tryAllReduceInPlace(
      int[] peers,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes,
      long shardStart,
      long shardBytes) {
    checkOpen();
    if (bytes < SharedLink.SHARE_BYTES) {
      return Shortcut.DECLINED;
    }
    if (groupReduction == null) {
      SharedLink[] byRank = new SharedLink[links.length / LANES];
      for (int peer : peers) {
        byRank[peer] = link(Lane.COLLECTIVE, peer);
      }
      groupReduction = new GroupReduction(byRank);
    }
    return groupReduction.advance(
        peers, stamp, device, op, memory, offset, bytes, shardStart, shardBytes);
  }

  @Override
  public Shortcut tryReceiveWithHelp(
      int peer,
      long stamp,
      RankDevice<?> device,
      @Nullable ReduceOp op,
      HostMemory target,
      long targetOffset,
      HostMemory operand,
      long operandOffset,
      long bytes) {
    return link(Lane.COLLECTIVE, peer)
        .tryReceiveWithHelp(stamp, device, op, target, targetOffset, operand, operandOffset, bytes);
  }

  private SharedLink link(Lane lane, int peer) {
    SharedLink link = links[peer * LANES + lane.ordinal()];
    if (link == null) {
      checkOpen();
      link = linkMemory.open(lane, peer);
      links[peer * LANES + lane.ordinal()] = link;
    }
    return link;
  }

  private @Nullable SharedLink linkInUse(Lane lane, int peer) {
    SharedLink link = links[peer * LANES + lane.ordinal()];
    if (link != null) {
      return link;
    }
    checkOpen();
    return linkMemory.mayBeInUse(lane, peer) ? link(lane, peer) : null;
  }

  @Override
  public Optional<String> evidence(int peer) {
    checkOpen();
    boolean ended = linkMemory.hasClosed(peer);
    for (Lane lane : Lane.values()) {
      SharedLink link = linkInUse(lane, peer);
      if (link != null && link.failure() != null) {
        return Optional.of(link.failure());
      }
      ended &= link == null || !link.hasUnread();
    }
    return ended ? Optional.of("it closed its end of the shared memory") : Optional.empty();
  }

  @Override
  public void close() {
    // Each step is idempotent, so a second close can finish one that ran out of heap.
    closed = true;
    for (int i = 0; i < links.length; i++) {
      SharedLink link = links[i];
      if (link != null) {
        link.close();
        // A later call then tries to open the link again, and fails in checkOpen.
        links[i] = null;
      }
    }
    linkMemory.close();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the transport is closed");
    }
  }
}
