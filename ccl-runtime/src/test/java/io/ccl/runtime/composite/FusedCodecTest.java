package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.FloatCodec;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** The vector loops must give the bits of the codecs, which other tests compare with an oracle. */
@SuppressWarnings("ByteBufferBackingArray")
class FusedCodecTest {
  static final List<Compressor> FUSED =
      List.of(Compressor.bfloat16(), Compressor.float16(), Compressor.int8(), Compressor.int4());

  private final Arena arena = Arena.ofAuto();
  private final Random random = new Random(3);
  private final FusedCodec fused = new FusedCodec();

  @ParameterizedTest
  @FieldSource("FUSED")
  void payloadsResidualsAndSumsAreThoseOfTheCodec(Compressor compressor) {
    FloatCodec codec = (FloatCodec) compressor.newCodec(DataType.FLOAT32);
    assertTrue(FusedCodec.handles(codec.compressor()));
    int bytes = codec.maxPayloadBytes(BLOCK_ELEMENTS);
    int[] starts = {4, 8 + bytes};
    ByteBuffer actual = payloads(8 + 2 * bytes);
    ByteBuffer expected = payloads(8 + 2 * bytes);
    float[] sum = new float[BLOCK_ELEMENTS];
    for (int start : starts) {
      float[] values = values();
      MemorySegment residual = arena.allocate(JAVA_FLOAT, BLOCK_ELEMENTS).fill((byte) 0);
      float[] added = new float[BLOCK_ELEMENTS];
      assertTrue(
          fused.add(arena.allocateFrom(JAVA_FLOAT, values), 0, residual, 0, added, compressor));
      values = added.clone();
      fused.encode(compressor, added, actual, start, residual, 0);
      codec.encodeAndSubtract(values, BLOCK_ELEMENTS, expected.clear().position(start));
      assertArrayEquals(values, residual.toArray(JAVA_FLOAT));
      codec.decodeAndAdd(expected.position(start).limit(start + bytes), sum, BLOCK_ELEMENTS);
    }
    assertArrayEquals(expected.array(), actual.array());

    MemorySegment output = arena.allocate(JAVA_FLOAT, BLOCK_ELEMENTS);
    assertTrue(fused.decode(compressor, actual, starts, 3, output, 0));
    for (int i = 0; i < sum.length; i++) {
      sum[i] /= 3;
    }
    assertArrayEquals(sum, output.toArray(JAVA_FLOAT));

    actual.putInt(starts[1], -1);
    assertFalse(fused.decode(compressor, actual, starts, 3, output, 0));
  }

  @Test
  void aSumThatOverflowsIsReported() {
    MemorySegment data = arena.allocate(JAVA_FLOAT, BLOCK_ELEMENTS);
    data.setAtIndex(JAVA_FLOAT, 40_001, -Float.MAX_VALUE);
    assertFalse(fused.add(data, 0, data, 0, new float[BLOCK_ELEMENTS], null));
  }

  @Test
  void aSearchStopsAtTheFirstMagnitudeThatReachesTheBound() {
    float[] values = new float[300];
    Arrays.fill(values, 1);
    values[77] = -2;
    values[78] = 3;
    assertEquals(77, VectorLoops.skipBelow(values, 3, 300, Float.floatToRawIntBits(2)));
    assertEquals(78, VectorLoops.skipBelow(values, 3, 300, Float.floatToRawIntBits(2.5f)));
  }

  private static ByteBuffer payloads(int bytes) {
    return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Each run has its own scale, from subnormal to the greatest. Some have ties, or only zeros. */
  private float[] values() {
    float[] values = new float[BLOCK_ELEMENTS];
    for (int from = 0; from < values.length; from += 256) {
      int exponent = random.nextBoolean() ? random.nextInt(-152, 128) : random.nextInt(-28, 18);
      int kind = random.nextInt(8);
      for (int i = from; i < from + 256; i++) {
        float any = random.nextFloat(-1.99f, 1.99f);
        values[i] =
            Math.scalb(kind == 0 ? 0 : kind < 3 ? random.nextInt(-254, 255) / 128f : any, exponent);
      }
    }
    return values;
  }
}
