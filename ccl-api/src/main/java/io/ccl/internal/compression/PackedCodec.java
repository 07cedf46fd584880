package io.ccl.internal.compression;

import io.ccl.internal.FloatBits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A codec that sends a code of a fixed width for every value, packed into 32-bit words.
 *
 * <p>The JIT compiler vectorises loops over ints and floats, but not loops that mix them with bytes
 * or shorts. So neighbours do not share a word. A block is cut into chunks of {@link #WORDS} words,
 * and a chunk into as many parts as a word has codes. Word i holds value i of each part, the first
 * part's in its lowest bits.
 *
 * <p>Nor does it vectorise a loop that indexes two arrays of one type differently, or that has a
 * long body. So a part is copied to an array of its own, and goes through several short loops.
 */
abstract class PackedCodec extends ArrayCodec {
  static final int WORDS = FloatBits.LENGTH;
  static final int SIGN = 0x80000000;
  static final int MAGNITUDE = 0x7fffffff;

  private static final ValueLayout WORD =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  private final int codeBits;
  private final int parts;
  private final int[] words = new int[WORDS];
  private final float[] part = new float[WORDS];
  private final PayloadViews views = new PayloadViews();

  PackedCodec(int codeBits) {
    this.codeBits = codeBits;
    this.parts = Integer.SIZE / codeBits;
  }

  /**
   * For each value of a part, shifts its word right by one code, puts the value's code in the top
   * bits, and subtracts what the code stands for from the value.
   *
   * @param from where the part starts in its block
   */
  abstract void pack(float[] values, int from, int length, int[] words);

  /**
   * Adds a part's values to that part of a sum. Shifting a word left by {@code shift} puts the
   * part's code in the top bits.
   *
   * @return a negative number if a code is not finite
   */
  abstract int unpack(int[] words, int shift, float[] sum, int from, int length);

  @Override
  public int maxPayloadBytes(int count) {
    return Math.ceilDiv(count, parts) * Integer.BYTES;
  }

  @Override
  public void encodeAndSubtract(float[] values, int count, ByteBuffer payload) {
    for (int chunk = 0; chunk < count; chunk += parts * WORDS) {
      int used = Math.min(WORDS, Math.ceilDiv(count - chunk, parts));
      for (int index = 0; index < parts; index++) {
        int from = chunk + index * used;
        int length = Math.clamp(count - from, 0, used);
        System.arraycopy(values, Math.min(from, count), part, 0, length);
        pack(part, from, length, words);
        System.arraycopy(part, 0, values, Math.min(from, count), length);
        for (int i = length; i < used; i++) {
          words[i] >>>= codeBits;
        }
      }
      int at = payload.position();
      payload.position(at + used * Integer.BYTES);
      MemorySegment.copy(words, 0, views.of(payload), WORD, at, used);
    }
  }

  @Override
  public final void decodeAndAdd(ByteBuffer payload, float[] sum, int count) {
    Payloads.expectLength(payload, maxPayloadBytes(count));
    int at = readHeader(payload, count);
    int flags = 0;
    for (int chunk = 0; chunk < count; chunk += parts * WORDS) {
      int used = Math.min(WORDS, Math.ceilDiv(count - chunk, parts));
      MemorySegment.copy(views.of(payload), WORD, at, words, 0, used);
      at += used * Integer.BYTES;
      for (int index = 0; index < parts; index++) {
        int from = chunk + index * used;
        int shift = (parts - 1 - index) * codeBits;
        int length = Math.clamp(count - from, 0, used);
        System.arraycopy(sum, Math.min(from, count), part, 0, length);
        flags |= unpack(words, shift, part, from, length);
        System.arraycopy(part, 0, sum, Math.min(from, count), length);
      }
    }
    if (flags < 0) {
      throw new IllegalArgumentException("the payload holds a NaN or an infinity");
    }
  }

  /** Reads what comes before the words, and returns where they start. */
  int readHeader(ByteBuffer payload, int count) {
    return payload.position();
  }
}
