package io.ccl.tests.conformance;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;

/**
 * A device on a {@link FakeGpu}. It throws if the runtime passes arguments that the SPI rules out.
 */
record OpaqueDevice<T>(FakeGpu gpu, RankDevice<T> host) implements RankDevice<T> {
  @Override
  public DataType<T> type() {
    return host.type();
  }

  @Override
  public boolean isHost() {
    return false;
  }

  @Override
  public DeviceMemory allocate(long count) {
    return gpu.allocate(bytes(count));
  }

  @Override
  public void free(DeviceMemory memory) {
    gpu.free(memory);
  }

  @Override
  public boolean accepts(DeviceMemory memory) {
    return gpu.owns(memory);
  }

  @Override
  public void write(
      DeviceMemory target, long targetOffset, MemorySegment source, long sourceOffset, long count) {
    HostMemory to = range(target, targetOffset, count);
    MemorySegment snapshot = MemorySegment.ofArray(new byte[(int) bytes(count)]);
    snapshot.copyFrom(source.asSlice(sourceOffset, bytes(count)));
    gpu.defer(() -> to.segment().copyFrom(snapshot));
  }

  @Override
  public void read(
      DeviceMemory source, long sourceOffset, MemorySegment target, long targetOffset, long count) {
    gpu.synchronize();
    host.read(range(source, sourceOffset, count), 0, target, targetOffset, count);
  }

  @Override
  public void copy(
      DeviceMemory target, long targetOffset, DeviceMemory source, long sourceOffset, long count) {
    HostMemory to = range(target, targetOffset, count);
    HostMemory from = requireSameOrDisjoint(to, range(source, sourceOffset, count));
    gpu.defer(() -> host.copy(to, 0, from, 0, count));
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
    require(op.isBuiltIn() && op.combiner() == op, "reduce was given " + op);
    HostMemory to = range(target, targetOffset, count);
    HostMemory one = requireSameOrDisjoint(to, range(left, leftOffset, count));
    HostMemory other = requireSameOrDisjoint(to, range(right, rightOffset, count));
    gpu.defer(() -> host.reduce(op, to, 0, one, 0, other, 0, count));
  }

  @Override
  public void finish(ReduceOp op, DeviceMemory memory, long offset, long count, int ranks) {
    require(op.combiner() != op, "finish was given " + op);
    HostMemory range = range(memory, offset, count);
    gpu.defer(() -> host.finish(op, range, 0, count, ranks));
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
    require(
        op.isBuiltIn() && operands >= 2, "fold was given " + op + " and " + operands + " operands");
    HostMemory to = range(target, targetOffset, count);
    HostMemory from = requireSameOrDisjoint(to, range(source, sourceOffset, operands * count));
    gpu.defer(() -> host.fold(op, to, 0, from, 0, operands, count));
  }

  @Override
  public void synchronize() {
    gpu.synchronize();
  }

  private HostMemory range(DeviceMemory memory, long offset, long count) {
    require(offset % type().byteSize() == 0, "a " + type() + " range starts at byte " + offset);
    return HostMemory.of(gpu.hostView(memory, offset, bytes(count)));
  }

  private long bytes(long count) {
    return count * type().byteSize();
  }

  private static HostMemory requireSameOrDisjoint(HostMemory target, HostMemory operand) {
    boolean same =
        target.position() == operand.position() && target.byteSize() == operand.byteSize();
    require(
        same || target.segment().asOverlappingSlice(operand.segment()).isEmpty(),
        "two ranges overlap in part");
    return operand;
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
