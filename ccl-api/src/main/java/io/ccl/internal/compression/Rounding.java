package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.ElementFormat;
import io.ccl.internal.FloatBits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Sends every value as the nearest finite value of one type; the residual keeps the error.
 *
 * @param sentAs null for the data's own type
 */
public record Rounding(String name, @Nullable DataType<?> sentAs) implements Compressor {
  public static final Rounding NONE = new Rounding("none", null);
  public static final Rounding FLOAT16 = new Rounding("float16", DataType.FLOAT16);
  public static final Rounding BFLOAT16 = new Rounding("bfloat16", DataType.BFLOAT16);

  private static final int TOP_HALF = 0xffff0000;
  private static final int GREATEST_FLOAT = 0x7f7fffff;
  private static final int GREATEST_BFLOAT16 = 0x7f7f0000;

  @Override
  public Codec newCodec(DataType<?> type) {
    ElementFormat format = ElementFormat.of(sentAs == null ? type : sentAs);
    return switch (format) {
      case FLOAT64 -> new Doubles();
      case FLOAT32 -> new TopBits(Float.SIZE);
      case BFLOAT16 -> new TopBits(Short.SIZE);
      case FLOAT16 -> new Float16s();
      default -> throw format.unsupported("compression");
    };
  }

  @Override
  public String toString() {
    return name;
  }

  private static final class Doubles implements Codec {
    @Override
    public int maxPayloadBytes(int count) {
      return count * Double.BYTES;
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      for (int i = 0; i < block.count(); i++) {
        payload.putDouble(block.get(i));
      }
    }

    @Override
    public void decode(ByteBuffer payload, Sum sum) {
      Payloads.expectLength(payload, sum.count() * Double.BYTES);
      int start = payload.position();
      for (int i = 0; i < sum.count(); i++) {
        sum.add(i, Payloads.getFinite(ElementFormat.FLOAT64, payload, start + i * Double.BYTES));
      }
    }
  }

  private static void add(float[] sum, float[] terms, int length) {
    for (int i = 0; i < length; i++) {
      sum[i] += terms[i];
    }
  }

  private static void subtract(float[] values, float[] terms, int length) {
    for (int i = 0; i < length; i++) {
      values[i] -= terms[i];
    }
  }

  /** A codec whose codes are the top bits of a float. */
  private static final class TopBits extends PackedCodec {
    private final FloatBits sent = new FloatBits();
    private final float[] floats = new float[WORDS];
    private final boolean whole;

    TopBits(int codeBits) {
      super(codeBits);
      this.whole = codeBits == Float.SIZE;
    }

    @Override
    public Compressor compressor() {
      return whole ? NONE : BFLOAT16;
    }

    @Override
    void pack(float[] values, int from, int length, int[] words) {
      sent.load(values, 0, length);
      if (whole) {
        System.arraycopy(sent.bits, 0, words, 0, length);
      } else {
        roundToBfloat16(sent.bits, length, words);
      }
      sent.store(floats, length);
      subtract(values, floats, length);
    }

    @Override
    int unpack(int[] words, int shift, float[] sum, int from, int length) {
      int flags = extract(words, shift, whole ? -1 : TOP_HALF, sent.bits, length);
      sent.store(floats, length);
      add(sum, floats, length);
      return flags;
    }

    private static void roundToBfloat16(int[] bits, int length, int[] words) {
      for (int i = 0; i < length; i++) {
        int magnitude = Math.min(bits[i] & MAGNITUDE, GREATEST_BFLOAT16);
        int rounded =
            ((magnitude + 0x7fff + ((magnitude >>> 16) & 1)) & TOP_HALF) | (bits[i] & SIGN);
        bits[i] = rounded;
        words[i] = (words[i] >>> Short.SIZE) | rounded;
      }
    }

    private static int extract(int[] words, int shift, int mask, int[] bits, int length) {
      int flags = 0;
      for (int i = 0; i < length; i++) {
        int code = (words[i] << shift) & mask;
        bits[i] = code;
        flags |= GREATEST_FLOAT - (code & MAGNITUDE);
      }
      return flags;
    }
  }

  /** The processor converts these between arrays of floats and shorts, so they are not packed. */
  private static final class Float16s extends ArrayCodec {
    private static final float GREATEST = 65504;
    private static final int EXPONENTS = 0x7c007c00;
    private static final int EXPONENT_UNITS = 0x04000400;
    private static final int SIGNS = 0x80008000;
    private static final int CHUNK = 2 * FloatBits.LENGTH;
    private static final ValueLayout SHORT =
        ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private final PayloadViews views = new PayloadViews();
    private final short[] codes = new short[CHUNK];
    private final int[] pairs = new int[CHUNK / 2];
    private final MemorySegment pairBytes = MemorySegment.ofArray(pairs);
    private final float[] limited = new float[CHUNK];
    private final float[] part = new float[CHUNK];

    @Override
    public Compressor compressor() {
      return FLOAT16;
    }

    @Override
    public int maxPayloadBytes(int count) {
      return count * Short.BYTES;
    }

    @Override
    public void encodeAndSubtract(float[] values, int count, ByteBuffer payload) {
      int start = payload.position();
      payload.position(start + maxPayloadBytes(count));
      for (int from = 0; from < count; from += CHUNK) {
        int length = Math.min(CHUNK, count - from);
        System.arraycopy(values, from, part, 0, length);
        narrow(part, codes, length);
        if (!areFinite(length)) {
          for (int i = 0; i < length; i++) {
            limited[i] = Math.clamp(part[i], -GREATEST, GREATEST);
          }
          narrow(limited, codes, length);
        }
        widen(codes, limited, length);
        subtract(part, limited, length);
        System.arraycopy(part, 0, values, from, length);
        MemorySegment.copy(codes, 0, views.of(payload), SHORT, start + 2L * from, length);
      }
    }

    @Override
    public void decodeAndAdd(ByteBuffer payload, float[] sum, int count) {
      Payloads.expectLength(payload, maxPayloadBytes(count));
      for (int from = 0; from < count; from += CHUNK) {
        int length = Math.min(CHUNK, count - from);
        MemorySegment.copy(
            views.of(payload), SHORT, payload.position() + 2L * from, codes, 0, length);
        if (!areFinite(length)) {
          throw new IllegalArgumentException("the payload holds a NaN or an infinity");
        }
        widen(codes, limited, length);
        System.arraycopy(sum, from, part, 0, length);
        add(part, limited, length);
        System.arraycopy(part, 0, sum, from, length);
      }
    }

    private boolean areFinite(int length) {
      int words = Math.ceilDiv(length, 2);
      pairs[words - 1] = 0;
      MemorySegment.copy(codes, 0, pairBytes, ValueLayout.JAVA_SHORT, 0, length);
      int carries = 0;
      for (int i = 0; i < words; i++) {
        carries |= (pairs[i] & EXPONENTS) + EXPONENT_UNITS;
      }
      return (carries & SIGNS) == 0;
    }

    private static void narrow(float[] values, short[] codes, int length) {
      for (int i = 0; i < length; i++) {
        codes[i] = Float.floatToFloat16(values[i]);
      }
    }

    private static void widen(short[] codes, float[] values, int length) {
      for (int i = 0; i < length; i++) {
        values[i] = Float.float16ToFloat(codes[i]);
      }
    }
  }
}
