package io.ccl.backend.nccl.cuda;

import io.ccl.spi.DeviceMemory;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A range of GPU memory, allocated by ccl or by the caller. */
public final class CudaMemory implements DeviceMemory {
  private final Lifetime lifetime;
  private final long address;
  private final long byteSize;
  private final @Nullable StreamOrder order;

  private CudaMemory(Lifetime lifetime, long address, long byteSize, @Nullable StreamOrder order) {
    this.lifetime = lifetime;
    this.address = address;
    this.byteSize = byteSize;
    this.order = order;
  }

  /** Describes allocated memory; {@code free} runs when its last user has released it. */
  static CudaMemory of(Gpu gpu, long address, long byteSize, Runnable free) {
    return new CudaMemory(
        new Lifetime(gpu, byteSize == 0 ? 0 : address, false, free), address, byteSize, null);
  }

  /** Describes the caller's memory. */
  static CudaMemory borrow(Gpu gpu, long address, long byteSize, boolean foreign) {
    return new CudaMemory(
        new Lifetime(gpu, byteSize == 0 ? 0 : address, foreign, () -> {}), address, byteSize, null);
  }

  /** Returns whether it is not in the primary context, so that only copies can reach it. */
  public boolean isForeign() {
    return lifetime.foreign;
  }

  @Override
  public boolean isQueued() {
    return order != null && order.isQueued();
  }

  @Override
  public long byteSize() {
    return byteSize;
  }

  @Override
  public Object space() {
    return lifetime.gpu;
  }

  @Override
  public long position() {
    return address;
  }

  /** Returns the caller's stream that work on this memory belongs on, or null. */
  public @Nullable StreamOrder order() {
    return order;
  }

  /**
   * Returns an address for use on one of ccl's own streams, after waiting for earlier work on the
   * caller's stream.
   */
  public long addressWhenReady(long offset) {
    if (order != null) {
      order.awaitEarlierWork();
    }
    return address + offset;
  }

  /**
   * Returns a view of part of this memory for one call. It keeps the memory allocated until it is
   * released.
   */
  CudaMemory orderedView(long offset, long bytes, StreamOrder order) {
    if (lifetime.users.getAndUpdate(users -> users == 0 ? 0 : users + 1) == 0) {
      throw new IllegalStateException("the buffer is closed");
    }
    return new CudaMemory(lifetime, address + offset, bytes, order);
  }

  void release() {
    if (lifetime.users.getAndUpdate(users -> Math.max(0, users - 1)) == 1) {
      lifetime.free.run();
    }
  }

  boolean belongsTo(Gpu gpu) {
    return lifetime.gpu.equals(gpu);
  }

  /** Returns false once the memory is freed, by anyone, or its context is reset or released. */
  boolean exists() {
    return lifetime.users.get() > 0
        && !lifetime.gpu.isClosed()
        && (lifetime.id == null || lifetime.id.read() == lifetime.firstId);
  }

  private static final class Lifetime {
    final Gpu gpu;
    final boolean foreign;
    final Runnable free;
    final AtomicInteger users = new AtomicInteger(1);
    // The driver reuses addresses but never buffer ids, so the id shows whether this is still the
    // same allocation.
    final @Nullable PointerAttribute id;
    final long firstId;

    Lifetime(Gpu gpu, long address, boolean foreign, Runnable free) {
      this.foreign = foreign;
      this.gpu = gpu;
      this.free = free;
      this.id =
          address == 0 ? null : new PointerAttribute(gpu, PointerAttribute.BUFFER_ID, address);
      this.firstId = id == null ? 0 : Math.max(0, id.read());
    }
  }
}
