package io.ccl.runtime.memory;

import io.ccl.RecordOperator;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Kernels for an operator on records, which runs on the host whatever the device. They copy the
 * operands into two arrays that fit the first-level cache, and pass those to the user's function.
 */
final class RecordKernels extends DeviceKernels {
  private static final int CHUNK_BYTES = 8 << 10;

  private final DeviceKernels copier;
  private final RecordOperator<Object> function;
  private final int chunk;
  private final HostMemory left;
  private final HostMemory right;
  private final Object leftArray;
  private final Object rightArray;

  @SuppressWarnings("unchecked") // The operator supports the type, so it takes these arrays.
  RecordKernels(DeviceKernels copier, ReduceOp op) {
    super(copier.device, op);
    this.copier = copier;
    this.function = (RecordOperator<Object>) Objects.requireNonNull(op.recordFunction());
    this.chunk = Math.max(1, CHUNK_BYTES / type.byteSize() / op.recordLength()) * op.recordLength();
    this.left = HostMemory.of(newArray());
    this.right = HostMemory.of(newArray());
    this.leftArray = left.segment().heapBase().orElseThrow();
    this.rightArray = right.segment().heapBase().orElseThrow();
  }

  private MemorySegment newArray() {
    return switch (type.carrier().getName()) {
      case "byte" -> MemorySegment.ofArray(new byte[chunk]);
      case "short" -> MemorySegment.ofArray(new short[chunk]);
      case "int" -> MemorySegment.ofArray(new int[chunk]);
      case "long" -> MemorySegment.ofArray(new long[chunk]);
      case "float" -> MemorySegment.ofArray(new float[chunk]);
      default -> MemorySegment.ofArray(new double[chunk]);
    };
  }

  @Override
  public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
    copier.copy(target, to, source, from, count);
  }

  @Override
  public void reduce(
      DeviceMemory target,
      long to,
      DeviceMemory one,
      long oneAt,
      DeviceMemory other,
      long otherAt,
      long count) {
    throw new IllegalStateException("records are planned as folds, never as pairwise reductions");
  }

  @Override
  public void fold(
      DeviceMemory target, long to, DeviceMemory source, long from, int operands, long count) {
    for (long done = 0; done < count; done += chunk) {
      int length = (int) Math.min(chunk, count - done);
      copier.copy(left, 0, source, from + done * type.byteSize(), length);
      for (int operand = 1; operand < operands; operand++) {
        copier.copy(right, 0, source, from + (operand * count + done) * type.byteSize(), length);
        function.combine(leftArray, rightArray, length);
      }
      copier.copy(target, to + done * type.byteSize(), left, 0, length);
    }
  }

  /** The operator has no identity, so rank 0 of an exclusive scan keeps its input. */
  @Override
  public void identity(DeviceMemory target, long to, long count) {}
}
