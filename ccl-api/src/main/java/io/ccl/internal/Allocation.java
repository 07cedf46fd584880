package io.ccl.internal;

import io.ccl.spi.DeviceMemory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The lifetime of the memory under a buffer and its slices: it cannot end while it is pinned. */
public final class Allocation {
  private static final int CLOSED = -1;
  private static final VarHandle PINS;
  private static final VarHandle HOLD;

  static {
    try {
      PINS = MethodHandles.lookup().findVarHandle(Allocation.class, "pins", int.class);
      HOLD = MethodHandles.lookup().findVarHandle(Allocation.class, "hold", int.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final DeviceMemory memory;
  private final @Nullable Consumer<Allocation> release;
  private volatile int pins;
  // A pin for one holder at a time, whose release needs no atomic instruction.
  private volatile int hold;

  private Allocation(DeviceMemory memory, @Nullable Consumer<Allocation> release) {
    this.memory = memory;
    this.release = release;
  }

  public static Allocation borrowed(DeviceMemory memory) {
    return new Allocation(memory, null);
  }

  public static Allocation owned(DeviceMemory memory, Consumer<Allocation> release) {
    return new Allocation(memory, release);
  }

  public DeviceMemory memory() {
    return memory;
  }

  public boolean isClosed() {
    return pins == CLOSED;
  }

  public void pin() {
    int seen;
    do {
      seen = pins;
      if (seen == CLOSED) {
        throw closed();
      }
    } while (!PINS.compareAndSet(this, seen, seen + 1));
  }

  public void unpin() {
    int _ = (int) PINS.getAndAdd(this, -1);
  }

  /** Pins it more cheaply if no one else has done so, and returns whether it did. */
  public boolean tryHold() {
    if (!HOLD.compareAndSet(this, 0, 1)) {
      return false;
    }
    if (isClosed()) {
      releaseHold();
      throw closed();
    }
    return true;
  }

  public void releaseHold() {
    HOLD.setRelease(this, 0);
  }

  /** Returns false, and stays open, if it is pinned. */
  public synchronized boolean tryClose() {
    if (isClosed()) {
      return true;
    }
    if (!tryHold()) {
      return false;
    }
    int seen = (int) PINS.compareAndExchange(this, 0, CLOSED);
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
