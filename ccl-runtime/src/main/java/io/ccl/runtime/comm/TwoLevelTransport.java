package io.ccl.runtime.comm;

import io.ccl.ReduceOp;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reaches the ranks of this host through one transport, and all others through another. */
final class TwoLevelTransport implements RankTransport {
  private static final int REMOTE = -1;

  private final RankTransport local;
  private final RankTransport network;
  private final int[] localRanks;
  private final String name;

  TwoLevelTransport(RankTransport local, MemberGroup neighbours, RankTransport network, int size) {
    this.local = local;
    this.network = network;
    this.name = local.name() + "+" + network.name();
    this.localRanks = new int[size];
    Arrays.fill(localRanks, REMOTE);
    for (int rank = 0; rank < neighbours.size(); rank++) {
      localRanks[neighbours.memberRank(rank)] = rank;
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    int near = localRanks[peer];
    return near == REMOTE
        ? network.trySend(lane, peer, stamp, source, offset, bytes)
        : local.trySend(lane, near, stamp, source, offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    int near = localRanks[peer];
    return near == REMOTE
        ? network.tryReceive(lane, peer, sink)
        : local.tryReceive(lane, near, sink);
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
    int near = localRanks[peer];
    return near == REMOTE
        ? Shortcut.DECLINED
        : local.tryReduceInPlace(near, stamp, device, op, memory, offset, bytes);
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
    int near = localRanks[peer];
    return near == REMOTE
        ? Shortcut.DECLINED
        : local.tryReceiveWithHelp(
            near, stamp, device, op, target, targetOffset, operand, operandOffset, bytes);
  }

  @Override
  public boolean flush(Lane lane) {
    boolean flushed = local.flush(lane);
    return network.flush(lane) && flushed;
  }

  @Override
  public boolean flush(Lane lane, int peer) {
    int near = localRanks[peer];
    return near == REMOTE ? network.flush(lane, peer) : local.flush(lane, near);
  }

  @Override
  public boolean drain() {
    boolean drained = local.drain();
    return network.drain() && drained;
  }

  @Override
  public Optional<String> evidence(int peer) {
    int near = localRanks[peer];
    return near == REMOTE ? network.evidence(peer) : local.evidence(near);
  }

  @Override
  public boolean isMemory() {
    return local.isMemory();
  }

  @Override
  public void close() {
    try (network) {
      local.close();
    }
  }
}
