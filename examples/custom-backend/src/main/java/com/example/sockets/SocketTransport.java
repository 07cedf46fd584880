package com.example.sockets;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.Arrays;
import java.util.Optional;

/** Routes each call to the socket of its peer and lane. */
final class SocketTransport implements RankTransport {
  private final Mesh mesh;
  private boolean closed;

  SocketTransport(Mesh mesh) {
    this.mesh = mesh;
  }

  @Override
  public String name() {
    return "unix-sockets";
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    checkOpen();
    return mesh.outboxes[lane.ordinal()][peer].trySend(stamp, source, offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    checkOpen();
    return mesh.inboxes[lane.ordinal()][peer].tryReceive(sink);
  }

  @Override
  public boolean flush(Lane lane) {
    boolean flushed = true;
    for (Outbox outbox : mesh.outboxes[lane.ordinal()]) {
      flushed &= outbox == null || outbox.flush();
    }
    return flushed;
  }

  /** What the kernel holds outlives this process, so flushing is enough. */
  @Override
  public boolean drain() {
    return flush(Lane.COLLECTIVE) && flush(Lane.MESSAGE);
  }

  @Override
  public Optional<String> evidence(int peer) {
    boolean ended = Arrays.stream(mesh.inboxes).allMatch(lane -> lane[peer].hasEnded());
    return ended ? Optional.of("it closed its sockets") : Optional.empty();
  }

  @Override
  public void close() {
    closed = true;
    mesh.close();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the transport is closed");
    }
  }
}
