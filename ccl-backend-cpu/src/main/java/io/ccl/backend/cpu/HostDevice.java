package io.ccl.backend.cpu;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.backend.cpu.kernel.Copies;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;

/** The host device for one element type: an allocator, and that type's kernels. */
final class HostDevice<T> implements RankDevice<T> {
  private final DataType<T> type;
  private final long size;
  private final HostAllocator allocator;
  private final Arithmetic arithmetic;

  HostDevice(DataType<T> type, HostAllocator allocator, Arithmetic arithmetic) {
    this.type = type;
    this.size = type.byteSize();
    this.allocator = allocator;
    this.arithmetic = arithmetic;
  }

  @Override
  public DataType<T> type() {
    return type;
  }

  @Override
  public boolean isHost() {
    return true;
  }

  @Override
  public DeviceMemory allocate(long count) {
    if (count < 0) {
      throw new IllegalArgumentException("the count is " + count + ", but must not be negative");
    }
    if (count > Long.MAX_VALUE / size) {
      throw new CclException("no memory can hold " + count + " elements of " + type);
    }
    return allocator.allocate(count * size);
  }

  @Override
  public void free(DeviceMemory memory) {
    allocator.free((HostMemory) memory);
  }

  @Override
  public boolean accepts(DeviceMemory memory) {
    return memory instanceof HostMemory;
  }

  @Override
  public void write(
      DeviceMemory target, long targetOffset, MemorySegment source, long sourceOffset, long count) {
    Copies.copy(segment(target), targetOffset, source, sourceOffset, count * size);
  }

  @Override
  public void read(
      DeviceMemory source, long sourceOffset, MemorySegment target, long targetOffset, long count) {
    Copies.copy(target, targetOffset, segment(source), sourceOffset, count * size);
  }

  @Override
  public void copy(
      DeviceMemory target, long targetOffset, DeviceMemory source, long sourceOffset, long count) {
    Copies.copy(segment(target), targetOffset, segment(source), sourceOffset, count * size);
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
    arithmetic.reduce(
        op,
        segment(target),
        targetOffset,
        segment(left),
        leftOffset,
        segment(right),
        rightOffset,
        count * size);
  }

  @Override
  public void finish(ReduceOp op, DeviceMemory memory, long offset, long count, int ranks) {
    arithmetic.finish(op, segment(memory), offset, count * size, ranks);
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
    arithmetic.fold(
        op, segment(target), targetOffset, segment(source), sourceOffset, operands, count * size);
  }

  private static MemorySegment segment(DeviceMemory memory) {
    return ((HostMemory) memory).segment();
  }

  @Override
  public String toString() {
    return "host " + type;
  }
}
