package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.ring.LinkLayout;
import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.Lane;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Links in a file that all processes of a communicator have mapped. */
final class ProcessLinkMemory implements LinkMemory {
  private final int rank;
  private final FileLayout layout;
  private final Arena arena;
  private final MemorySegment file;
  private final @Nullable Path name;
  private final SharedHeap heap;
  private final BitSet borrowers;
  private final List<PeerHeap> peerHeaps;

  /**
   * Takes ownership of a mapped file.
   *
   * @param name the file's path, or null if it was unlinked from the start
   * @param borrowers the peers that can open this rank's shared buffers
   */
  ProcessLinkMemory(
      int rank,
      FileLayout layout,
      Arena arena,
      MemorySegment file,
      @Nullable Path name,
      SharedHeap heap,
      BitSet borrowers,
      List<PeerHeap> peerHeaps) {
    this.rank = rank;
    this.layout = layout;
    this.arena = arena;
    this.file = file;
    this.name = name;
    this.heap = heap;
    this.borrowers = borrowers;
    this.peerHeaps = peerHeaps;
  }

  @Override
  public String name() {
    return "shm";
  }

  @Override
  public boolean mayBeInUse(Lane lane, int peer) {
    return true;
  }

  @Override
  public SharedLink open(Lane lane, int peer) {
    LinkLayout link = layout.sizes().layout();
    MemorySegment memory =
        file.asSlice(
            layout.link(lane, Math.min(rank, peer), Math.max(rank, peer)), link.byteSize());
    PeerHeap peers = peerHeaps.get(peer);
    return new SharedLink(
        memory,
        link,
        rank < peer,
        borrowers.get(peer) ? new RegionLender(heap, peers.pid()) : Lender.NOTHING,
        peers);
  }

  @Override
  public boolean hasClosed(int peer) {
    boolean closed = file.get(ValueLayout.JAVA_BYTE, layout.closedFlag(peer)) != 0;
    VarHandle.acquireFence();
    return closed;
  }

  @Override
  public void close() {
    for (int peer = 0; peer < peerHeaps.size(); peer++) {
      peerHeaps.get(peer).close();
    }
    if (arena.scope().isAlive()) {
      VarHandle.releaseFence();
      file.set(ValueLayout.JAVA_BYTE, layout.closedFlag(rank), (byte) 1);
      arena.close();
    }
    if (name != null) {
      // Windows cannot delete a mapped file, so there this succeeds only for the last rank to
      // close.
      name.toFile().delete();
    }
  }
}
