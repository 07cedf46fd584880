package io.ccl.backend.nccl.cuda;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Keeps freed blocks for reuse. The driver allocates slowly, and its free waits for every kernel on
 * the GPU, which may be for ever if an NCCL kernel is waiting for a peer.
 */
final class MemoryPool {
  private static final long SMALLEST = 512;
  private static final long COARSEST_STEP = 2L << 20;
  private static final int MAX_IDLE_BLOCKS = 128;

  /** One allocation from the driver. */
  record Block(long address, long bytes) {}

  private final LongUnaryOperator allocate;
  private final LongConsumer free;
  private final BooleanSupplier mayFree;
  private final Runnable afterFree;
  private final long idleLimit;
  private final Set<Block> all = new HashSet<>();
  private final List<Block> idle = new ArrayList<>();
  private long idleBytes;
  private int freesUnderWay;
  private boolean closed;

  /**
   * Makes an empty pool.
   *
   * @param allocate takes a size in bytes and returns an address, or 0 if there is no room
   * @param mayFree says whether a free would return without waiting for a peer
   * @param afterFree runs after each free that {@code mayFree} allowed
   */
  MemoryPool(
      LongUnaryOperator allocate,
      LongConsumer free,
      BooleanSupplier mayFree,
      Runnable afterFree,
      long idleLimit) {
    this.allocate = allocate;
    this.free = free;
    this.mayFree = mayFree;
    this.afterFree = afterFree;
    this.idleLimit = idleLimit;
  }

  /** Returns a block of at least this size, or null if there is no room. */
  @Nullable Block take(long bytes) {
    if (bytes > Long.MAX_VALUE - COARSEST_STEP) {
      return null;
    }
    long step = Math.clamp(Long.highestOneBit(bytes) / 8, SMALLEST, COARSEST_STEP);
    long size = Math.ceilDiv(bytes, step) * step;
    Block block = reuse(size);
    if (block != null) {
      return block;
    }
    long address = allocate.applyAsLong(size);
    if (address == 0) {
      trim(0);
      address = allocate.applyAsLong(size);
    }
    return address == 0 ? null : adopt(new Block(address, size));
  }

  void give(Block block) {
    synchronized (this) {
      if (closed) {
        return;
      }
      idle.add(block);
      idleBytes += block.bytes();
    }
    trim(idleLimit);
  }

  /** Frees every block, in use or not. If the context no longer exists, it only forgets them. */
  synchronized void close(boolean contextExists) {
    closed = true;
    awaitFrees();
    if (contextExists) {
      all.forEach(block -> free.accept(block.address()));
    }
    all.clear();
    idle.clear();
  }

  private synchronized @Nullable Block reuse(long size) {
    for (int i = idle.size() - 1; i >= 0; i--) {
      if (idle.get(i).bytes() == size) {
        idleBytes -= size;
        return idle.remove(i);
      }
    }
    return null;
  }

  private synchronized Block adopt(Block block) {
    all.add(block);
    return block;
  }

  private void trim(long limit) {
    for (Block block = evict(limit); block != null; block = evict(limit)) {
      try {
        free.accept(block.address());
      } finally {
        afterFree.run();
        freed();
      }
    }
  }

  private synchronized void freed() {
    freesUnderWay--;
    notifyAll();
  }

  // The context may be released next, and a late free could then free another allocation at the
  // same address.
  private synchronized void awaitFrees() {
    boolean interrupted = false;
    while (freesUnderWay > 0) {
      try {
        wait();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized @Nullable Block evict(long limit) {
    boolean over = idleBytes > limit || idle.size() > MAX_IDLE_BLOCKS;
    if (closed || !over || !mayFree.getAsBoolean()) {
      return null;
    }
    // If the newest block exceeds the limit by itself, evict it rather than all the others.
    Block block = idle.getLast().bytes() > limit ? idle.removeLast() : idle.removeFirst();
    idleBytes -= block.bytes();
    all.remove(block);
    freesUnderWay++;
    return block;
  }
}
