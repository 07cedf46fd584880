package io.ccl.testkit.world;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;

/** Integers that differ by rank and by index, and the means to move them to and from buffers. */
final class Numbers {
  private Numbers() {}

  static int[] numbers(int rank, int count) {
    int[] numbers = new int[count];
    for (int i = 0; i < count; i++) {
      numbers[i] = number(rank, i);
    }
    return numbers;
  }

  static int number(int rank, int index) {
    return index * 31 + rank + 1;
  }

  /** Returns a buffer in the backend's memory that holds these values. */
  static DeviceBuffer<Integer> allocate(Communicator world, int[] values) {
    DeviceBuffer<Integer> buffer = world.allocate(DataType.INT32, values.length);
    buffer.write(values);
    return buffer;
  }

  static int[] read(DeviceBuffer<Integer> buffer) {
    int[] values = new int[(int) buffer.count()];
    buffer.read(values);
    return values;
  }
}
