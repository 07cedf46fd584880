package io.ccl.backend.nccl.collectives;

import io.ccl.backend.nccl.cuda.CudaMemory;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.DeviceScratch;
import io.ccl.backend.nccl.cuda.StreamOrder;
import io.ccl.backend.nccl.cuda.WorkQueue;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One side of an operation: equal blocks, end to end. NCCL sees the same window of each block,
 * either where it lies or packed into scratch memory.
 */
final class Operand {
  private final WorkQueue queue;
  private final DeviceScratch scratch;
  private @Nullable DeviceMemory memory;
  private long offset;
  private int blocks;
  private long blockBytes;
  private boolean staged;
  private long windowStart;
  private long windowBytes;
  private long base;

  Operand(CudaRank rank) {
    this.queue = rank.queue();
    this.scratch = new DeviceScratch(rank.allocator());
  }

  /** Takes a side, which is absent if the memory is null. */
  void set(@Nullable DeviceMemory memory, long offset, int blocks, long blockBytes) {
    if (memory != null) {
      Objects.checkFromIndexSize(offset, blocks * blockBytes, memory.byteSize());
    }
    this.memory = memory;
    this.offset = offset;
    this.blocks = blocks;
    this.blockBytes = blockBytes;
    this.staged = memory instanceof HostMemory;
    this.base = 0;
  }

  /** Makes NCCL work on a copy if both sides are the same device memory. */
  void separateFrom(Operand other) {
    staged |=
        memory instanceof CudaMemory mine
            && other.memory instanceof CudaMemory theirs
            && mine.position() + offset == theirs.position() + other.offset;
  }

  boolean isStaged() {
    return staged;
  }

  @Nullable StreamOrder order() {
    return memory instanceof CudaMemory cuda ? cuda.order() : null;
  }

  /**
   * Moves the window. No later one is longer than the first.
   *
   * @param inOrder whether the work goes on the stream of {@link #order}, if there is one
   */
  void select(long start, long bytes, boolean inOrder) {
    windowStart = start;
    windowBytes = bytes;
    if (staged && base == 0) {
      base = scratch.acquire(blocks * bytes);
    } else if (!staged && memory instanceof CudaMemory cuda) {
      base = inOrder ? cuda.position() + offset + start : cuda.addressWhenReady(offset + start);
    }
  }

  /** Returns the device address of a block's window, or null's if the side is absent. */
  long address(int block) {
    return memory == null ? 0 : base + block * (staged ? windowBytes : blockBytes);
  }

  long windowBytes() {
    return windowBytes;
  }

  /** Starts to fill the scratch memory, if any is used. */
  void load() {
    for (int block = 0; staged && block < blocks; block++) {
      if (memory instanceof HostMemory host) {
        queue.write(address(block), host.segment(), origin(block), windowBytes);
      } else if (memory instanceof CudaMemory cuda) {
        queue.copy(address(block), cuda.addressWhenReady(origin(block)), windowBytes);
      }
    }
  }

  /** Copies the scratch memory to the host, if that is where this side lies. */
  void store() {
    if (memory instanceof HostMemory host) {
      for (int block = 0; block < blocks; block++) {
        queue.read(address(block), host.segment(), origin(block), windowBytes);
      }
    }
  }

  void release() {
    memory = null;
    staged = false;
    scratch.release();
  }

  private long origin(int block) {
    return offset + block * blockBytes + windowStart;
  }
}
