package io.ccl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class DeviceBufferTest {
  private final int[] array = {10, 11, 12, 13, 14};
  private final DeviceBuffer<Integer> buffer = DeviceBuffer.wrap(array);

  @Test
  void slicesOfSlicesShareTheArray() {
    DeviceBuffer<Integer> inner = buffer.slice(1, 4).slice(1, 2);
    inner.write(1, new int[] {99});
    int[] read = new int[2];
    inner.read(read);
    assertArrayEquals(new int[] {12, 99}, read);
    assertArrayEquals(new int[] {10, 11, 12, 99, 14}, array);
    assertEquals(8, inner.asSegment().byteSize());
  }

  @Test
  void rangesAreCheckedWithoutOverflow() {
    assertThrows(IndexOutOfBoundsException.class, () -> buffer.slice(Long.MAX_VALUE, 2));
    assertThrows(IndexOutOfBoundsException.class, () -> buffer.write(1L << 62, new int[1]));
    assertThrows(IndexOutOfBoundsException.class, () -> buffer.write(4, new int[2]));
    assertThrows(IndexOutOfBoundsException.class, () -> buffer.read(-1, new int[0]));
    buffer.write(5, new int[0]);
    assertArrayEquals(new int[] {10, 11, 12, 13, 14}, array);
  }

  @Test
  void otherLengthsAndTypesAreRefused() {
    assertThrows(IllegalArgumentException.class, () -> buffer.write(new int[4]));
    assertThrows(IllegalArgumentException.class, () -> buffer.write(new float[5]));
    assertThrows(
        IllegalArgumentException.class,
        () -> DeviceBuffer.wrap(DataType.INT32, MemorySegment.ofArray(new byte[7])));
    assertArrayEquals(new int[] {10, 11, 12, 13, 14}, array);
  }

  @Test
  void closingASliceDoesNothingButClosingTheBufferEndsItsSlices() {
    DeviceBuffer<Integer> slice = buffer.slice(0, 1);
    slice.close();
    slice.write(new int[] {7});
    buffer.close();
    buffer.close();
    assertThrows(IllegalStateException.class, () -> slice.write(new int[] {8}));
    assertEquals(7, array[0]);
  }
}
