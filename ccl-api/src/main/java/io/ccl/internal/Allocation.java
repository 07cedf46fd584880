package io.ccl.internal;

import io.ccl.spi.DeviceMemory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The memory under a buffer and its slices. Whoever uses the memory pins it, and it cannot be
 * closed while it is pinned.
 */
public final class Allocation {
  private static final int CLOSED = -1;

  private final DeviceMemory memory;
  private final @Nullable Consumer<Allocation> release;
  // Not VarHandles, which cost a new JVM more to interpret and to compile.
  private final AtomicInteger pins = new AtomicInteger();
  // 1 while held. A hold is a pin for one user at a time: releasing it needs no atomic
  // instruction.
  private final AtomicInteger hold = new AtomicInteger();

  private Allocation(DeviceMemory memory, @Nullable Consumer<Allocation> release) {
    this.memory = memory;
    this.release = release;
  }

  /** Wraps memory that someone else frees. */
  public static Allocation borrowed(DeviceMemory memory) {
    return new Allocation(memory, null);
  }

  /** Wraps memory that {@code release} frees when this is closed. */
  public static Allocation owned(DeviceMemory memory, Consumer<Allocation> release) {
    return new Allocation(memory, release);
  }

  public DeviceMemory memory() {
    return memory;
  }

  public boolean isClosed() {
    return pins.get() == CLOSED;
  }

  public void pin() {
    int seen;
    do {
      seen = pins.get();
      if (seen == CLOSED) {
        throw closed();
      }
    } while (!pins.compareAndSet(seen, seen + 1));
  }

  public void unpin() {
    pins.decrementAndGet();
  }

  /**
   * Takes the hold, which is cheaper than a pin. Returns false if it is taken: the caller then
   * pins.
   */
  public boolean tryHold() {
    if (!hold.compareAndSet(0, 1)) {
      return false;
    }
    if (isClosed()) {
      releaseHold();
      throw closed();
    }
    return true;
  }

  public void releaseHold() {
    hold.setRelease(0);
  }

  /** Closes it and returns true, unless it is pinned or held. */
  public synchronized boolean tryClose() {
    if (isClosed()) {
      return true;
    }
    if (!tryHold()) {
      return false;
    }
    int seen = pins.compareAndExchange(0, CLOSED);
    releaseHold();
    if (seen == 0 && release != null) {
      release.accept(this);
    }
    return seen <= 0;
  }

  static IllegalStateException closed() {
    return new IllegalStateException(
        "the buffer is closed, or the last communicator of its rank is");
  }
}
