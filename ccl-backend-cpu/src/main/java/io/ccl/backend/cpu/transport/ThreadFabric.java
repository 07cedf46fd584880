package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Borrower;
import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.ring.Ring;
import io.ccl.backend.cpu.ring.RingReader;
import io.ccl.backend.cpu.ring.RingWriter;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Rings between threads of one JVM, each made on first use. Any unconfined memory can be lent. */
final class ThreadFabric implements Fabric {
  /** What the ranks have in common. */
  static final class Hub {
    private final int size;
    private final Arena arena = Arena.ofShared();
    private final AtomicReferenceArray<@Nullable AtomicReferenceArray<@Nullable Channel>> inbound;
    private final Set<Integer> closed = ConcurrentHashMap.newKeySet();
    private final AtomicInteger open;

    Hub(int size) {
      this.size = size;
      this.inbound = new AtomicReferenceArray<>(size);
      this.open = new AtomicInteger(size);
    }

    private synchronized AtomicReferenceArray<@Nullable Channel> inbound(int rank) {
      AtomicReferenceArray<@Nullable Channel> channels = inbound.get(rank);
      if (channels == null) {
        channels = new AtomicReferenceArray<>(2 * size);
        inbound.set(rank, channels);
      }
      return channels;
    }
  }

  private static final class Channel implements Lender, Borrower {
    private final Ring ring;
    private volatile @Nullable HostMemory lent;

    Channel(Ring ring) {
      this.ring = ring;
    }

    @Override
    public long lend(HostMemory memory) {
      if (memory.isConfined()) {
        return NO_TICKET;
      }
      lent = memory;
      return 0;
    }

    @Override
    public void endLoan(boolean finished) {
      lent = null;
    }

    @Override
    public HostMemory borrow(long ticket) throws IOException {
      HostMemory memory = lent;
      if (memory == null) {
        throw new IOException("taken back");
      }
      return memory;
    }
  }

  private static final long ALIGNMENT = 128;

  private final Hub hub;
  private final int rank;
  private final RankDevice<?> bytes;
  private final AtomicReferenceArray<@Nullable Channel> inbound;

  ThreadFabric(Hub hub, int rank, RankDevice<?> bytes) {
    this.hub = hub;
    this.rank = rank;
    this.bytes = bytes;
    this.inbound = hub.inbound(rank);
  }

  @Override
  public String name() {
    return "threads";
  }

  @Override
  public RingWriter openWriter(Lane lane, int peer) {
    Channel channel =
        new Channel(
            new Ring(hub.arena.allocate(RingSizes.preferred(hub.size).ringBytes(lane), ALIGNMENT)));
    hub.inbound(peer).set(2 * rank + lane.ordinal(), channel);
    return new RingWriter(channel.ring, lane, bytes, channel);
  }

  @Override
  public @Nullable RingReader tryOpenReader(Lane lane, int peer) {
    Channel channel = inbound.get(2 * peer + lane.ordinal());
    return channel == null ? null : new RingReader(channel.ring, channel);
  }

  @Override
  public boolean hasClosed(int peer) {
    return hub.closed.contains(peer);
  }

  @Override
  public void close() {
    hub.closed.add(rank);
    if (hub.open.decrementAndGet() == 0) {
      hub.arena.close();
    }
  }
}
