package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.ElementFormat;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Sends every value as the nearest finite value of one type; the residual keeps the error. The
 * payload is the values, end to end.
 *
 * @param sentAs null for the data's own type
 */
public record Rounding(String name, @Nullable DataType<?> sentAs) implements Compressor {
  public static final Rounding NONE = new Rounding("none", null);
  public static final Rounding FLOAT16 = new Rounding("float16", DataType.FLOAT16);
  public static final Rounding BFLOAT16 = new Rounding("bfloat16", DataType.BFLOAT16);

  @Override
  public Codec newCodec(DataType<?> type) {
    return new Dense(ElementFormat.of(sentAs == null ? type : sentAs));
  }

  @Override
  public String toString() {
    return name;
  }

  private record Dense(ElementFormat format) implements Codec {
    @Override
    public int maxPayloadBytes(int count) {
      return count * format.byteSize();
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      int start = payload.position();
      int width = format.byteSize();
      int count = block.count();
      for (int i = 0; i < count; i++) {
        format.putSaturated(payload, start + i * width, block.get(i));
      }
      payload.position(start + count * width);
    }

    @Override
    public void decode(ByteBuffer payload, Sum sum) {
      int start = payload.position();
      int width = format.byteSize();
      int count = sum.count();
      Payloads.expectLength(payload, count * width);
      for (int i = 0; i < count; i++) {
        sum.add(i, Payloads.getFinite(format, payload, start + i * width));
      }
    }
  }
}
