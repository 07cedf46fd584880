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
 * The input or the output of an operation: one or more consecutive blocks of equal size. A piece of
 * the operation covers the same range, its window, of each block. NCCL uses those ranges in place,
 * or packed into scratch memory.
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

  /** Sets the buffer. Null memory means that this rank has no such operand. */
  void set(@Nullable DeviceMemory memory, long offset, int blocks, long blockBytes) {
    if (memory != null) {
      Objects.checkFromIndexSize(offset, blocks * blockBytes, memory.byteSize());
    }
    this.memory = memory;
    this.offset = offset;
    this.blocks = blocks;
    this.blockBytes = blockBytes;
    this.staged =
        memory instanceof HostMemory || (memory instanceof CudaMemory cuda && cuda.isForeign());
    this.base = 0;
  }

  /** Stages this operand through scratch memory if the other starts at the same device address. */
  void separateFrom(Operand other) {
    staged |=
        memory instanceof CudaMemory mine
            && other.memory instanceof CudaMemory theirs
            && mine.position() + offset == theirs.position() + other.offset;
  }

  boolean isStaged() {
    return staged;
  }

  /** Returns the caller's stream, if there is one and NCCL can work on it. */
  @Nullable StreamOrder order() {
    StreamOrder order = memory instanceof CudaMemory cuda ? cuda.order() : null;
    return order != null && order.stream().isPrimary() ? order : null;
  }

  /**
   * Selects the window for the next piece. No window may be longer than the first.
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

  /** Returns the device address of a block's window, or 0 if the operand is absent. */
  long address(int block) {
    return memory == null ? 0 : base + block * (staged ? windowBytes : blockBytes);
  }

  /** Starts copying the window into scratch memory, if this operand is staged. */
  void load() {
    for (int block = 0; staged && block < blocks; block++) {
      if (memory instanceof HostMemory host) {
        queue.write(address(block), host.segment(), origin(block), windowBytes);
      } else if (memory instanceof CudaMemory cuda) {
        queue.copy(address(block), cuda.addressWhenReady(origin(block)), windowBytes);
      }
    }
  }

  /** Copies the window from scratch memory to where it belongs, if this output is staged. */
  void store() {
    if (memory instanceof HostMemory host) {
      for (int block = 0; block < blocks; block++) {
        queue.read(address(block), host.segment(), origin(block), windowBytes);
      }
    } else if (staged && memory instanceof CudaMemory cuda) {
      for (int block = 0; block < blocks; block++) {
        queue.copy(cuda.addressWhenReady(origin(block)), address(block), windowBytes);
      }
      queue.synchronize();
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
