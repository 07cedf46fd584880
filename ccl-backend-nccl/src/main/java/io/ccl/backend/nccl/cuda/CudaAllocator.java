package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemFreeHost;
import static jcuda.driver.JCudaDriver.cuMemHostAlloc;

import io.ccl.CclException;
import io.ccl.backend.nccl.cuda.MemoryPool.Block;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import org.jspecify.annotations.Nullable;

/** One rank's device memory and pinned host memory. */
public final class CudaAllocator {
  // JCuda represents pinned memory as a ByteBuffer, which limits its size.
  private static final long MAX_PINNED_BYTES = 1L << 30;

  private final Gpu gpu;
  private final MemoryPool device;
  private final MemoryPool pinned;
  private final Arena pinnedLifetime = Arena.ofShared();
  // An allocation that is never freed. If it is gone, other code has reset the context and all our
  // handles are stale.
  private @Nullable CudaMemory sentinel;

  CudaAllocator(Gpu gpu, long idleLimit) {
    this.gpu = gpu;
    this.device =
        new MemoryPool(
            this::newDevice, this::freeDevice, this::tryBeginFree, PeerWaits::endFree, idleLimit);
    this.pinned =
        new MemoryPool(
            this::newPinned, this::freePinned, this::tryBeginFree, PeerWaits::endFree, idleLimit);
  }

  void watchContext() {
    sentinel = CudaMemory.of(gpu, take(1).address(), 1, () -> {});
  }

  boolean contextExists() {
    return sentinel == null || sentinel.exists();
  }

  Block take(long bytes) {
    checkContext();
    Block block = device.take(bytes);
    if (block == null) {
      throw new CclException(
          "card %d has no room for %d more bytes: close some buffers, or put fewer ranks on it"
              .formatted(gpu.ordinal(), bytes));
    }
    return block;
  }

  void give(Block block) {
    device.give(block);
  }

  @SuppressWarnings("restricted")
  HostMemory takePinned(long bytes) {
    checkContext();
    Block block = bytes > MAX_PINNED_BYTES ? null : pinned.take(Math.max(1, bytes));
    if (block == null) {
      throw new CclException(
          "the driver cannot pin %d more bytes of host memory: free some, or raise ulimit -l"
              .formatted(bytes));
    }
    return HostMemory.of(
        MemorySegment.ofAddress(block.address()).reinterpret(bytes, pinnedLifetime, null), block);
  }

  void givePinned(HostMemory memory) {
    if (!(memory.attachment() instanceof Block block) || !isPinned(memory.segment())) {
      throw new IllegalArgumentException("this memory is not this rank's staging");
    }
    pinned.give(block);
  }

  boolean isPinned(MemorySegment segment) {
    return segment.scope().equals(pinnedLifetime.scope());
  }

  void close(boolean contextExists) {
    pinnedLifetime.close();
    pinned.close(contextExists);
    device.close(contextExists);
  }

  private void checkContext() {
    gpu.checkOpen();
    if (!contextExists()) {
      throw new CclException(
          "the CUDA context of card %d was reset: close this rank's communicators and join again"
              .formatted(gpu.ordinal()));
    }
  }

  private boolean tryBeginFree() {
    return contextExists() && PeerWaits.tryBeginFree();
  }

  private long newDevice(long bytes) {
    CUdeviceptr pointer = new CUdeviceptr();
    return obtain("cuMemAlloc", pointer, () -> cuMemAlloc(pointer, bytes));
  }

  private long newPinned(long bytes) {
    Pointer pointer = new Pointer();
    return obtain("cuMemHostAlloc", pointer, () -> cuMemHostAlloc(pointer, bytes, 0));
  }

  private long obtain(String function, Pointer pointer, IntSupplier call) {
    int result = gpu.call(call);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      return 0;
    }
    gpu.check(function, result);
    return Handles.address(pointer);
  }

  private void freeDevice(long address) {
    gpu.release("cuMemFree", () -> cuMemFree(Handles.setAddress(new CUdeviceptr(), address)));
  }

  private void freePinned(long address) {
    gpu.release("cuMemFreeHost", () -> cuMemFreeHost(Handles.setAddress(new Pointer(), address)));
  }
}
