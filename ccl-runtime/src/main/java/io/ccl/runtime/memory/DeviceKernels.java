package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.ElementFormat;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A device's operations for one type and operator, on any mix of host and device memory. This class
 * calls a host device directly; its subclasses serve other devices and user-defined operators.
 * Offsets are in bytes, and counts in elements.
 */
public sealed class DeviceKernels permits StagedKernels, UserKernels, RecordKernels {
  private static final int IDENTITY_CHUNK = 4096;

  final RankDevice<?> device;
  final DataType<?> type;
  final ReduceOp op;
  private @Nullable MemorySegment identities;

  DeviceKernels(RankDevice<?> device, ReduceOp op) {
    this.device = device;
    this.type = device.type();
    this.op = op;
  }

  /** The operator may be null if only copies are needed. */
  public static DeviceKernels of(
      RankDevice<?> device, @Nullable ReduceOp op, ScratchBuffer staging) {
    ReduceOp builtIn = op != null && op.isBuiltIn() ? op : ReduceOp.SUM;
    DeviceKernels kernels =
        device.isHost()
            ? new DeviceKernels(device, builtIn)
            : new StagedKernels(device, builtIn, staging);
    if (op == null || op.isBuiltIn()) {
      return kernels;
    }
    return op.recordFunction() == null
        ? new UserKernels(kernels, op)
        : new RecordKernels(kernels, op);
  }

  public final RankDevice<?> device() {
    return device;
  }

  /**
   * Returns the operator's combiner if it is built in and the device is a host device, and
   * otherwise null.
   */
  public final @Nullable ReduceOp hostCombiner() {
    return getClass() == DeviceKernels.class ? op.combiner() : null;
  }

  /** Returns the built-in operator, with its last step if it has one. */
  public final ReduceOp op() {
    return op;
  }

  public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
    device.copy(target, to, source, from, count);
  }

  public void reduce(
      DeviceMemory target,
      long to,
      DeviceMemory left,
      long leftAt,
      DeviceMemory right,
      long rightAt,
      long count) {
    device.reduce(op.combiner(), target, to, left, leftAt, right, rightAt, count);
  }

  public void fold(
      DeviceMemory target, long to, DeviceMemory source, long from, int operands, long count) {
    device.fold(op, target, to, source, from, operands, count);
  }

  public void finish(DeviceMemory memory, long at, long count, int ranks) {
    device.finish(op, memory, at, count, ranks);
  }

  /** Fills a range with the operator's identity. */
  public void identity(DeviceMemory target, long to, long count) {
    if (identities == null) {
      identities = MemorySegment.ofArray(new long[IDENTITY_CHUNK * type.byteSize() / Long.BYTES]);
      ElementFormat.of(type).fillIdentity(identities, op);
    }
    for (long done = 0; done < count; done += IDENTITY_CHUNK) {
      write(
          target,
          to + done * type.byteSize(),
          identities,
          0,
          Math.min(IDENTITY_CHUNK, count - done));
    }
  }

  void write(DeviceMemory target, long to, MemorySegment source, long from, long count) {
    device.write(target, to, source, from, count);
  }
}
