package io.ccl.djl;

import ai.djl.ndarray.NDArray;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** Views of an array's own memory. A view is valid until the array is closed. */
final class Tensors {
  private Tensors() {}

  /**
   * Returns the memory of an array.
   *
   * @throws IllegalArgumentException if the engine gives only a copy, to which writes would be lost
   */
  static MemorySegment memory(NDArray array, String name) {
    if (array.isEmpty()) {
      return MemorySegment.ofArray(new byte[0]);
    }
    if (!array.getDevice().isGpu()) {
      // Two copies that exist at the same time have different addresses.
      ByteBuffer first = array.toByteBuffer(true);
      ByteBuffer second = array.toByteBuffer(true);
      MemorySegment memory = MemorySegment.ofBuffer(first);
      if (first.isDirect() && memory.address() == MemorySegment.ofBuffer(second).address()) {
        return memory;
      }
    }
    throw new IllegalArgumentException(
        ("the %s engine gives only a copy of %s, on %s, so ccl cannot change it in place: use the"
                + " PyTorch engine, with dense and contiguous arrays on the CPU")
            .formatted(array.getManager().getEngine().getEngineName(), name, array.getDevice()));
  }

  /** Returns the memory of an array of any type, as bytes. */
  static DeviceBuffer<Byte> bytes(NDArray array, String name) {
    return DeviceBuffer.wrap(DataType.INT8, memory(array, name));
  }

  /** Returns ccl's type for an array of real numbers. */
  static DataType<?> realType(NDArray array, String name) {
    return switch (array.getDataType()) {
      case FLOAT32 -> DataType.FLOAT32;
      case FLOAT64 -> DataType.FLOAT64;
      case FLOAT16 -> DataType.FLOAT16;
      case BFLOAT16 -> DataType.BFLOAT16;
      default ->
          throw new IllegalArgumentException(
              name + " holds " + array.getDataType() + ", but must hold floating-point numbers");
    };
  }
}
