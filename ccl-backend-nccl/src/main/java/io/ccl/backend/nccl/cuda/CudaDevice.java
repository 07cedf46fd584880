package io.ccl.backend.nccl.cuda;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.cuda.MemoryPool.Block;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** A rank's GPU, as the device for one element type. */
final class CudaDevice<T> implements RankDevice<T> {
  private final DataType<T> type;
  private final Gpu gpu;
  private final CudaAllocator allocator;
  private final WorkQueue queue;

  CudaDevice(DataType<T> type, Gpu gpu, CudaAllocator allocator, WorkQueue queue) {
    this.type = type;
    this.gpu = gpu;
    this.allocator = allocator;
    this.queue = queue;
  }

  @Override
  public DataType<T> type() {
    return type;
  }

  @Override
  public boolean isHost() {
    return false;
  }

  @Override
  public DeviceMemory allocate(long count) {
    if (count == 0) {
      return CudaMemory.of(gpu, 0, 0, () -> {});
    }
    if (count > Long.MAX_VALUE / type.byteSize()) {
      throw new CclException("no card has room for " + count + " elements of " + type);
    }
    Block block = allocator.take(bytes(count));
    queue.zero(block.address(), bytes(count));
    queue.synchronize();
    return CudaMemory.of(gpu, block.address(), bytes(count), () -> allocator.give(block));
  }

  @Override
  public void free(DeviceMemory memory) {
    own(memory).release();
  }

  @Override
  public boolean accepts(DeviceMemory memory) {
    return memory instanceof CudaMemory cuda && cuda.belongsTo(gpu) && cuda.exists();
  }

  @Override
  public void write(
      DeviceMemory target, long targetOffset, MemorySegment source, long sourceOffset, long count) {
    queue.write(address(existing(target), targetOffset, count), source, sourceOffset, bytes(count));
  }

  @Override
  public void read(
      DeviceMemory source, long sourceOffset, MemorySegment target, long targetOffset, long count) {
    queue.read(address(existing(source), sourceOffset, count), target, targetOffset, bytes(count));
  }

  @Override
  public void copy(
      DeviceMemory target, long targetOffset, DeviceMemory source, long sourceOffset, long count) {
    queue.copy(
        address(target, targetOffset, count), address(source, sourceOffset, count), bytes(count));
  }

  @Override
  public void reduce(
      ReduceOp op,
      DeviceMemory target,
      long targetOffset,
      DeviceMemory left,
      long leftOffset,
      DeviceMemory right,
      long rightOffset,
      long count) {
    long first = address(left, leftOffset, count);
    long second = address(right, rightOffset, count);
    long to = address(target, targetOffset, count);
    if (isForeign(target) || isForeign(left) || isForeign(right)) {
      launchOnCopies(op, 2, to, first, second, 2, count);
    } else {
      queue.launch(type, op, 2, to, first, second, 2, count);
    }
  }

  @Override
  public void finish(ReduceOp op, DeviceMemory memory, long offset, long count, int ranks) {
    long data = address(memory, offset, count);
    if (isForeign(memory)) {
      launchOnCopies(op, ranks, data, data, data, 1, count);
    } else {
      queue.launch(type, op, ranks, data, data, data, 1, count);
    }
  }

  @Override
  public void fold(
      ReduceOp op,
      DeviceMemory target,
      long targetOffset,
      DeviceMemory source,
      long sourceOffset,
      int operands,
      long count) {
    long first = address(source, sourceOffset, operands * count);
    long to = address(target, targetOffset, count);
    if (isForeign(target) || isForeign(source)) {
      launchOnCopies(op, operands, to, first, first + bytes(count), operands, count);
    } else {
      queue.launch(type, op, operands, to, first, first + bytes(count), operands, count);
    }
  }

  private boolean isForeign(DeviceMemory memory) {
    return own(memory).isForeign();
  }

  /** As {@link WorkQueue#launch}, for operands that a kernel cannot reach but a copy can. */
  private void launchOnCopies(
      ReduceOp op, int ranks, long to, long first, long rest, int operands, long count) {
    if (count > 0) {
      long bytes = bytes(count);
      DeviceScratch scratch = new DeviceScratch(allocator);
      long copy = scratch.acquire(operands * bytes);
      try {
        queue.copy(copy, first, bytes);
        queue.copy(copy + bytes, rest, (operands - 1) * bytes);
        queue.launch(type, op, ranks, copy, copy, copy + bytes, operands, count);
        queue.copy(to, copy, bytes);
      } finally {
        scratch.release();
      }
    }
  }

  @Override
  public void synchronize() {
    queue.synchronize();
  }

  @Override
  public HostMemory allocateStaging(long bytes) {
    return allocator.takePinned(bytes);
  }

  @Override
  public void freeStaging(HostMemory memory) {
    allocator.givePinned(memory);
  }

  private long bytes(long count) {
    return count * type.byteSize();
  }

  // The runtime has already checked the range. Check again: an illegal access would break the whole
  // CUDA context.
  private long address(DeviceMemory memory, long offset, long count) {
    Objects.checkFromIndexSize(offset, bytes(count), memory.byteSize());
    return own(memory).addressWhenReady(offset);
  }

  private CudaMemory own(DeviceMemory memory) {
    if (memory instanceof CudaMemory cuda && cuda.belongsTo(gpu)) {
      return cuda;
    }
    throw new IllegalArgumentException(
        "the memory is not this rank's, on card " + gpu.ordinal() + ": copy the data over");
  }

  // DeviceBuffer's own read and write reach this device without the runtime's checks.
  private DeviceMemory existing(DeviceMemory memory) {
    if (!own(memory).exists()) {
      throw new IllegalStateException(
          "the buffer's device memory is gone: it was freed, or its CUDA context was closed or"
              + " reset");
    }
    return memory;
  }
}
