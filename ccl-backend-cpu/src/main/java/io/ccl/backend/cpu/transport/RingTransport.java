package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.RingReader;
import io.ccl.backend.cpu.ring.RingWriter;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A transport of one ring per peer, lane and direction, between threads or processes alike. */
final class RingTransport implements RankTransport {
  private static final Lane[] LANES = Lane.values();

  private final Fabric fabric;
  private final @Nullable RingWriter[] writers;
  private final @Nullable RingReader[] readers;
  private boolean closed;

  RingTransport(Fabric fabric, int size) {
    this.fabric = fabric;
    this.writers = new RingWriter[size * LANES.length];
    this.readers = new RingReader[size * LANES.length];
  }

  @Override
  public String name() {
    return fabric.name();
  }

  @Override
  public boolean isMemory() {
    return true;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    RingWriter writer = writers[index(lane, peer)];
    if (writer == null) {
      checkOpen();
      writer = fabric.openWriter(lane, peer);
      writers[index(lane, peer)] = writer;
    }
    return writer.trySend(stamp, source, offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    RingReader reader = reader(lane, peer);
    return reader == null ? 0 : reader.tryReceive(sink);
  }

  private @Nullable RingReader reader(Lane lane, int peer) {
    RingReader reader = readers[index(lane, peer)];
    if (reader == null) {
      checkOpen();
      reader = fabric.tryOpenReader(lane, peer);
      readers[index(lane, peer)] = reader;
    }
    return reader;
  }

  @Override
  public Optional<String> evidence(int peer) {
    checkOpen();
    boolean ended = fabric.hasClosed(peer);
    for (Lane lane : LANES) {
      RingReader reader = reader(lane, peer);
      if (reader != null && reader.breakage() != null) {
        return Optional.of(reader.breakage());
      }
      ended &= reader == null || !reader.hasFragment();
    }
    return ended ? Optional.of("it closed its end of the shared memory") : Optional.empty();
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      for (RingWriter writer : writers) {
        if (writer != null) {
          writer.close();
        }
      }
      // Later try-calls then take the opening path, which refuses them.
      Arrays.fill(writers, null);
      Arrays.fill(readers, null);
      fabric.close();
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the transport is closed");
    }
  }

  private static int index(Lane lane, int peer) {
    return peer * LANES.length + lane.ordinal();
  }
}
