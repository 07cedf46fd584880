package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.ByteOrder.nativeOrder;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Wrapping {@code java.nio} buffers as {@link DeviceBuffer}s. */
class NioBuffersTest {
  @ParameterizedTest
  @CsvSource({"cpu, true", "cpu, false", "tcp, true", "tcp, false"})
  void unalignedSlicedAndReadOnlyBuffersAreReduced(String backend, boolean direct) {
    Ccl.run(
        2,
        ThreadRanks.options().backend(backend).build(),
        world -> {
          for (int count : new int[] {0, 3, 100_001}) {
            ByteBuffer in = unaligned(direct, count);
            for (int i = 0; i < count; i++) {
              in.putFloat(2 + 4 * i, i + 1.5f * world.rank());
            }
            ByteBuffer sum = unaligned(direct, count);
            ByteBuffer max = unaligned(direct, count);
            world.allReduce(
                DeviceBuffer.wrap(DataType.FLOAT32, in.asReadOnlyBuffer().order(nativeOrder())),
                DeviceBuffer.wrap(sum.asFloatBuffer()),
                ReduceOp.SUM);
            world.allReduce(
                DeviceBuffer.wrap(in.asFloatBuffer().asReadOnlyBuffer()),
                DeviceBuffer.wrap(DataType.FLOAT32, max),
                ReduceOp.MAX);
            for (int i = 0; i < count; i++) {
              assertEquals(2 * i + 1.5f, sum.getFloat(2 + 4 * i));
              assertEquals(i + 1.5f, max.getFloat(2 + 4 * i));
            }
            assertEquals(List.of(2, 2 + 4 * count), List.of(max.position(), max.limit()));
            assertEquals(0, max.clear().getShort(0) | max.getShort(2 + 4 * count));
          }
        });
  }

  @Test
  void eachTypeCoversItsPositionToItsLimit() {
    float[] floats = new float[5];
    double[] doubles = new double[5];
    int[] ints = new int[5];
    long[] longs = new long[5];
    short[] shorts = new short[5];
    DeviceBuffer.wrap(FloatBuffer.wrap(floats, 1, 3).slice().position(1)).write(new float[] {7, 8});
    DeviceBuffer.wrap(DoubleBuffer.wrap(doubles, 2, 2)).write(new double[] {7, 8});
    DeviceBuffer.wrap(LongBuffer.wrap(longs, 2, 2)).write(new long[] {7, 8});
    DeviceBuffer.wrap(ShortBuffer.wrap(shorts, 2, 2)).write(new short[] {7, 8});
    IntBuffer moved = IntBuffer.wrap(ints, 2, 2);
    DeviceBuffer<Integer> wrapped = DeviceBuffer.wrap(moved);
    moved.clear();
    wrapped.write(new int[] {7, 8});
    assertArrayEquals(new float[] {0, 0, 7, 8, 0}, floats);
    assertArrayEquals(new double[] {0, 0, 7, 8, 0}, doubles);
    assertArrayEquals(new int[] {0, 0, 7, 8, 0}, ints);
    assertArrayEquals(new long[] {0, 0, 7, 8, 0}, longs);
    assertArrayEquals(new short[] {0, 0, 7, 8, 0}, shorts);
  }

  @Test
  void aNonNativeByteOrderIsRefusedWithAHint() {
    ByteBuffer foreign =
        ByteBuffer.allocateDirect(8)
            .order(nativeOrder().equals(BIG_ENDIAN) ? LITTLE_ENDIAN : BIG_ENDIAN);
    for (Executable wrap :
        List.<Executable>of(
            () -> DeviceBuffer.wrap(DataType.FLOAT32, foreign),
            () -> DeviceBuffer.wrap(DataType.INT8, foreign),
            () -> DeviceBuffer.wrap(foreign.asFloatBuffer()),
            () -> DeviceBuffer.wrap(foreign.asDoubleBuffer()),
            () -> DeviceBuffer.wrap(foreign.asIntBuffer()),
            () -> DeviceBuffer.wrap(foreign.asLongBuffer()),
            () -> DeviceBuffer.wrap(foreign.asShortBuffer()))) {
      assertMentions(
          assertThrows(IllegalArgumentException.class, wrap), "order(ByteOrder.nativeOrder())");
    }
  }

  @Test
  void misuseIsRefusedBeforeAnythingMoves() {
    ThreadRanks.run(
        1,
        world -> {
          ByteBuffer bytes = ByteBuffer.allocate(16).order(nativeOrder());
          DeviceBuffer<Integer> readOnly =
              DeviceBuffer.wrap(bytes.asIntBuffer().limit(2).asReadOnlyBuffer());
          DeviceBuffer<Integer> shifted = DeviceBuffer.wrap(bytes.asIntBuffer().slice(1, 2));
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class, () -> world.allReduce(readOnly, ReduceOp.SUM)),
              "read-only");
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class,
                  () -> world.allReduce(readOnly, shifted, ReduceOp.SUM)),
              "overlap");
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class,
                  () -> DeviceBuffer.wrap(DataType.INT32, bytes.limit(7))),
              "7 bytes");
          DeviceBuffer<Integer> freed;
          try (Arena arena = Arena.ofConfined()) {
            ByteBuffer owned = arena.allocate(8).asByteBuffer().order(nativeOrder());
            freed = DeviceBuffer.wrap(DataType.INT32, owned);
          }
          assertThrows(IllegalStateException.class, () -> world.allReduce(freed, ReduceOp.SUM));
        });
  }

  @Test
  void aDirectBufferIsNotCollectedWhileItIsWrapped() {
    ByteBuffer direct = ByteBuffer.allocateDirect(4).order(nativeOrder()).putInt(0, 42);
    WeakReference<ByteBuffer> watched = new WeakReference<>(direct);
    DeviceBuffer<Integer> wrapped = DeviceBuffer.wrap(direct.asIntBuffer());
    direct = null;
    System.gc();
    assertNotNull(watched.get());
    int[] read = new int[1];
    wrapped.read(read);
    assertEquals(42, read[0]);
  }

  /** Returns room for floats at an odd address, with two spare bytes on either side. */
  private static ByteBuffer unaligned(boolean direct, int count) {
    int size = 4 * count + 5;
    ByteBuffer whole = direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    return whole.slice(1, size - 1).order(nativeOrder()).position(2).limit(2 + 4 * count);
  }
}
