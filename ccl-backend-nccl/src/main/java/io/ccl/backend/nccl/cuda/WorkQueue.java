package io.ccl.backend.nccl.cuda;

import static jcuda.driver.JCudaDriver.cuMemcpyAsync;
import static jcuda.driver.JCudaDriver.cuMemsetD8Async;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.IntSupplier;
import jcuda.driver.CUdeviceptr;

/**
 * Runs a rank's copies and kernels, from all its threads, in order on one stream. Nothing on that
 * stream waits for a peer, so waiting for it needs no timeout.
 */
public final class WorkQueue {
  private static final long BOUNCE_BYTES = 1L << 20;

  private final Gpu gpu;
  private final CudaAllocator allocator;
  private final CudaStream stream;
  private final CudaKernels kernels;
  // A pinned bounce buffer in two halves: the host works on one while the GPU works on the other.
  // Only Java code touches the caller's unpinned memory, so closing its arena during a copy throws
  // rather than crashes.
  private final MemorySegment bounce;
  private final CUdeviceptr target = new CUdeviceptr();
  private final CUdeviceptr source = new CUdeviceptr();
  private final IntSupplier copy;
  private long copyBytes;
  private long half;
  private volatile boolean pending;

  WorkQueue(Gpu gpu, CudaAllocator allocator, CudaStream stream, CudaKernels kernels) {
    this.gpu = gpu;
    this.allocator = allocator;
    this.stream = stream;
    this.kernels = kernels;
    this.bounce = allocator.takePinned(2 * BOUNCE_BYTES).segment();
    this.copy = () -> cuMemcpyAsync(target, source, copyBytes, stream.handle());
  }

  /** Starts a copy between addresses on the GPU, or in pinned memory. */
  public synchronized void copy(long to, long from, long bytes) {
    if (bytes > 0 && to != from) {
      Handles.setAddress(target, to);
      Handles.setAddress(source, from);
      copyBytes = bytes;
      pending = true;
      gpu.run("cuMemcpyAsync", copy);
    }
  }

  /** Starts a copy from the host. The host memory may be reused as soon as this returns. */
  public synchronized void write(long to, MemorySegment host, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, host.byteSize());
    if (allocator.isPinned(host)) {
      copy(to, host.address() + offset, bytes);
      synchronize();
      return;
    }
    for (long done = 0; done < bytes; done += BOUNCE_BYTES) {
      long length = Math.min(BOUNCE_BYTES, bytes - done);
      long free = half ^ BOUNCE_BYTES;
      MemorySegment.copy(host, offset + done, bounce, free, length);
      synchronize(); // So that the GPU never uses both halves at once.
      half = free;
      copy(to + done, bounce.address() + half, length);
    }
  }

  /** Copies to the host, and waits until the data has arrived. */
  public synchronized void read(long from, MemorySegment host, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, host.byteSize());
    if (allocator.isPinned(host) && !host.isReadOnly()) {
      copy(host.address() + offset, from, bytes);
      synchronize();
      return;
    }
    copy(bounce.address() + half, from, Math.min(BOUNCE_BYTES, bytes));
    for (long done = 0; done < bytes; done += BOUNCE_BYTES) {
      synchronize();
      long arrived = half;
      long next = done + BOUNCE_BYTES;
      half ^= BOUNCE_BYTES;
      copy(bounce.address() + half, from + next, Math.min(BOUNCE_BYTES, bytes - next));
      MemorySegment.copy(
          bounce, arrived, host, offset + done, Math.min(BOUNCE_BYTES, bytes - done));
    }
  }

  /** Waits until all work so far is complete. If there is none, it does not call the driver. */
  public void synchronize() {
    if (pending) {
      synchronized (this) {
        stream.synchronize();
        pending = false;
      }
    }
  }

  synchronized void zero(long address, long bytes) {
    Handles.setAddress(target, address);
    pending = true;
    gpu.run("cuMemsetD8Async", () -> cuMemsetD8Async(target, (byte) 0, bytes, stream.handle()));
  }

  /** As {@link CudaKernels#launch}. */
  synchronized void launch(
      DataType<?> type,
      ReduceOp op,
      int ranks,
      long to,
      long first,
      long rest,
      int operands,
      long count) {
    if (count > 0) {
      pending = true;
      kernels.launch(type, op, ranks, to, first, rest, operands, count);
    }
  }
}
