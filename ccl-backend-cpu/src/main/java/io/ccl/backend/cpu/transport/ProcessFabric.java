package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.ring.Ring;
import io.ccl.backend.cpu.ring.RingReader;
import io.ccl.backend.cpu.ring.RingWriter;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.function.Supplier;

/** Rings in a file that all processes of a communicator have mapped. */
final class ProcessFabric implements Fabric {
  private final int rank;
  private final FileLayout layout;
  private final Arena arena;
  private final MemorySegment file;
  private final RankDevice<?> bytes;
  private final Supplier<Lender> lenders;
  private final List<PeerHeap> peerHeaps;

  ProcessFabric(
      int rank,
      FileLayout layout,
      Arena arena,
      MemorySegment file,
      RankDevice<?> bytes,
      Supplier<Lender> lenders,
      List<PeerHeap> peerHeaps) {
    this.rank = rank;
    this.layout = layout;
    this.arena = arena;
    this.file = file;
    this.bytes = bytes;
    this.lenders = lenders;
    this.peerHeaps = peerHeaps;
  }

  @Override
  public String name() {
    return "shm";
  }

  @Override
  public RingWriter openWriter(Lane lane, int peer) {
    return new RingWriter(ring(lane, rank, peer), lane, bytes, lenders.get());
  }

  @Override
  public RingReader tryOpenReader(Lane lane, int peer) {
    return new RingReader(ring(lane, peer, rank), peerHeaps.get(peer));
  }

  private Ring ring(Lane lane, int from, int to) {
    return new Ring(file.asSlice(layout.ring(lane, from, to), layout.sizes().ringBytes(lane)));
  }

  @Override
  public boolean hasClosed(int peer) {
    boolean closed = file.get(ValueLayout.JAVA_BYTE, layout.section(peer)) != 0;
    VarHandle.acquireFence();
    return closed;
  }

  @Override
  public void close() {
    VarHandle.releaseFence();
    file.set(ValueLayout.JAVA_BYTE, layout.section(rank), (byte) 1);
    peerHeaps.forEach(PeerHeap::close);
    arena.close();
  }
}
