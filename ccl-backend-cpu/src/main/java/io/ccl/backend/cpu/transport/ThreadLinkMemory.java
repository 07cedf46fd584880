package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Borrower;
import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.ring.LinkLayout;
import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Links between threads of one JVM, each made on first use. Any memory that is not confined to one
 * thread can be lent.
 */
final class ThreadLinkMemory implements LinkMemory {
  /** The state that all ranks of the communicator share. */
  static final class SharedState {
    private final int size;
    private final Arena arena = Arena.ofShared();
    private final Map<Key, Pair> pairs = new ConcurrentHashMap<>();
    // For each rank, one flag for each peer and lane, set once that peer has opened the link.
    // Polling it allocates nothing.
    private final Map<Integer, AtomicIntegerArray> opened = new ConcurrentHashMap<>();
    private final AtomicIntegerArray closed;
    private final AtomicInteger open;

    SharedState(int size) {
      this.size = size;
      this.closed = new AtomicIntegerArray(size);
      this.open = new AtomicInteger(size);
    }

    private AtomicIntegerArray opened(int rank) {
      return opened.computeIfAbsent(rank, _ -> new AtomicIntegerArray(2 * size));
    }
  }

  private record Key(Lane lane, int lower, int higher) {}

  private record Pair(MemorySegment memory, Loan up, Loan down) {}

  private static final class Loan implements Lender, Borrower {
    private volatile @Nullable HostMemory lent;
    // Not volatile: the release store of the request that carries its ticket publishes it.
    private @Nullable HostMemory alsoLent;
    private volatile boolean borrowed;

    @Override
    public long lend(HostMemory memory) {
      if (memory.isConfined()) {
        return NO_TICKET;
      }
      lent = memory;
      return 0;
    }

    @Override
    public long lendAlso(HostMemory memory) {
      if (memory.isConfined()) {
        return NO_TICKET;
      }
      alsoLent = memory;
      return 1;
    }

    @Override
    public void returned() {
      alsoLent = null;
      lent = null;
    }

    @Override
    public void revoke(BooleanSupplier beingWritten) {
      // Waits for reads as well as writes, because the caller may next unmap memory that no arena
      // protects. The wait is short: the borrower is a thread of this process, running a kernel of
      // bounded length.
      lent = null;
      while (borrowed) {
        LockSupport.parkNanos(10_000);
      }
      returned();
    }

    @Override
    public HostMemory borrow(long ticket) throws IOException {
      borrowed = true;
      HostMemory first = lent;
      HostMemory memory = ticket == 0 || first == null ? first : alsoLent;
      if (memory == null) {
        borrowed = false;
        throw new IOException("taken back");
      }
      return memory;
    }

    @Override
    public void release() {
      borrowed = false;
    }
  }

  private final SharedState shared;
  private final int rank;
  private final AtomicIntegerArray opened;

  ThreadLinkMemory(SharedState shared, int rank) {
    this.shared = shared;
    this.rank = rank;
    this.opened = shared.opened(rank);
  }

  @Override
  public String name() {
    return "threads";
  }

  @Override
  public boolean mayBeInUse(Lane lane, int peer) {
    return opened.get(2 * peer + lane.ordinal()) != 0;
  }

  @Override
  public SharedLink open(Lane lane, int peer) {
    LinkLayout layout = LinkSizes.preferred(shared.size).layout();
    Pair pair =
        shared.pairs.computeIfAbsent(
            new Key(lane, Math.min(rank, peer), Math.max(rank, peer)),
            _ ->
                new Pair(
                    shared.arena.allocate(layout.byteSize(), LinkLayout.ALIGNMENT),
                    new Loan(),
                    new Loan()));
    shared.opened(peer).set(2 * rank + lane.ordinal(), 1);
    boolean lower = rank < peer;
    return new SharedLink(
        pair.memory, layout, lower, lower ? pair.up : pair.down, lower ? pair.down : pair.up);
  }

  @Override
  public boolean hasClosed(int peer) {
    return shared.closed.get(peer) != 0;
  }

  @Override
  public void close() {
    if (shared.closed.getAndSet(rank, 1) == 0 && shared.open.decrementAndGet() == 0) {
      shared.arena.close();
    }
  }
}
