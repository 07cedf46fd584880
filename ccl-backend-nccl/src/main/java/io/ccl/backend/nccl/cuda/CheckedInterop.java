package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUmemorytype.CU_MEMORYTYPE_DEVICE;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.backend.nccl.CudaInterop;
import io.ccl.backend.nccl.StreamCommunicator;
import io.ccl.spi.DeviceBuffers;
import io.ccl.spi.RankBackend;

/** Checks the caller's pointers and streams against the driver before ccl uses them. */
final class CheckedInterop implements CudaInterop {
  private final Gpu gpu;
  private final WorkQueue queue;
  private final RankBackend rank;

  CheckedInterop(Gpu gpu, WorkQueue queue, RankBackend rank) {
    this.gpu = gpu;
    this.queue = queue;
    this.rank = rank;
  }

  @Override
  public int device() {
    return gpu.ordinal();
  }

  @Override
  public <T> DeviceBuffer<T> wrap(DataType<T> type, long pointer, long count) {
    gpu.checkOpen();
    if (count < 0) {
      throw new IllegalArgumentException("count is " + count + ", but must be 0 or more");
    }
    if (count > 0) {
      checkRange(type, pointer, count);
    }
    // Memory from a stream-ordered pool or from cuMemMap has no context.
    long context = count > 0 ? attribute(PointerAttribute.CONTEXT, pointer) : 0;
    boolean foreign = context > 0 && context != gpu.context();
    CudaMemory memory = CudaMemory.borrow(gpu, pointer, count * type.byteSize(), foreign);
    return DeviceBuffers.wrap(rank.device(type), memory, count);
  }

  @Override
  public long pointer(DeviceBuffer<?> buffer) {
    long address = StreamCalls.memoryOf(rank, buffer).position() + DeviceBuffers.offset(buffer);
    queue.synchronize();
    return address;
  }

  @Override
  public StreamCommunicator onStream(Communicator communicator, long stream) {
    return new StreamCalls(rank, communicator, CudaStream.borrow(gpu, stream), false);
  }

  @Override
  public StreamCommunicator queueOnStream(Communicator communicator, long stream) {
    return new StreamCalls(rank, communicator, CudaStream.borrow(gpu, stream), true);
  }

  private void checkRange(DataType<?> type, long pointer, long count) {
    if (attribute(PointerAttribute.MEMORY_TYPE, pointer) != CU_MEMORYTYPE_DEVICE) {
      throw refusal(pointer, "is not device memory; DeviceBuffer.wrap takes host memory");
    }
    long ordinal = attribute(PointerAttribute.DEVICE_ORDINAL, pointer);
    if (ordinal != gpu.ordinal()) {
      throw refusal(
          pointer,
          "is on card %d, but this rank's is %d: set CCL_CUDA_DEVICE, or copy the data over"
              .formatted(ordinal, gpu.ordinal()));
    }
    if (pointer % type.byteSize() != 0) {
      throw refusal(pointer, "is not aligned for " + type);
    }
    long end =
        attribute(PointerAttribute.RANGE_START_ADDR, pointer)
            + attribute(PointerAttribute.RANGE_SIZE, pointer);
    long room = (end - pointer) / type.byteSize();
    if (count <= room) {
      room = (mappedEnd(pointer, pointer + count * type.byteSize()) - pointer) / type.byteSize();
    }
    if (count > room) {
      throw refusal(pointer, "has room for %d elements of %s, not %d".formatted(room, type, count));
    }
  }

  /**
   * Returns how far memory is mapped from a pointer on, up to a limit. With {@code cuMemMap}, the
   * range that the driver reports is only reserved, and holds any number of mappings and gaps.
   */
  private long mappedEnd(long pointer, long limit) {
    long end = pointer;
    while (end < limit) {
      long base = attribute(PointerAttribute.MAPPING_BASE_ADDR, end);
      long size = attribute(PointerAttribute.MAPPING_SIZE, end);
      if (base == PointerAttribute.UNKNOWN || base + size <= end) {
        // If even the pointer has none, the driver keeps no mappings for this kind of memory.
        return end == pointer ? limit : end;
      }
      end = base + size;
    }
    return limit;
  }

  private long attribute(int attribute, long pointer) {
    return new PointerAttribute(gpu, attribute, pointer).read();
  }

  private static IllegalArgumentException refusal(long pointer, String reason) {
    return new IllegalArgumentException(
        "the pointer 0x" + Long.toHexString(pointer) + " " + reason);
  }
}
