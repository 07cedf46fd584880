package io.ccl.internal.compression;

import static io.ccl.internal.ElementFormat.FLOAT64;
import static io.ccl.internal.MiniFloat.E4M3;
import static io.ccl.internal.compression.BlockScaled.ROUNDER;

import io.ccl.Compressor.Block;
import io.ccl.Compressor.Codec;
import io.ccl.Compressor.Sum;
import java.nio.ByteBuffer;

/**
 * The codec of {@link BlockScaled} for float64. Each run's step is followed by its levels. Two
 * 4-bit levels share a byte, the first in its low bits.
 */
record ScaledDoubles(BlockScaled scheme) implements Codec {
  private static final int E4M3_SIGN = 0x80;

  @Override
  public int maxPayloadBytes(int count) {
    return Math.ceilDiv(count, scheme.run()) * Double.BYTES + bytesOf(count);
  }

  @Override
  public void encode(Block block, ByteBuffer payload) {
    for (int from = 0; from < block.count(); from += scheme.run()) {
      int end = Math.min(block.count(), from + scheme.run());
      double greatest = 0;
      for (int i = from; i < end; i++) {
        greatest = Math.max(greatest, Math.abs(block.get(i)));
      }
      double step = scheme.step(greatest, FLOAT64);
      payload.putDouble(step);
      double divisor = step == 0 ? 1 : step;
      for (int i = from; i < end; ) {
        int bits = code(block.get(i++) / divisor);
        if (scheme.codeBits() < Byte.SIZE) {
          bits = (bits & 0xf) | (i < end ? code(block.get(i++) / divisor) << 4 : 0);
        }
        payload.put((byte) bits);
      }
    }
  }

  @Override
  public void decode(ByteBuffer payload, Sum sum) {
    Payloads.expectLength(payload, maxPayloadBytes(sum.count()));
    int width = scheme.codeBits();
    int at = payload.position();
    for (int from = 0; from < sum.count(); from += scheme.run()) {
      double step = scheme.checkStep(payload.getDouble(at), FLOAT64);
      at += Double.BYTES;
      int length = Math.min(scheme.run(), sum.count() - from);
      for (int i = 0; i < length; i++) {
        int bit = i * width;
        int top = payload.get(at + (bit >> 3)) << (Integer.SIZE - width - (bit & 7));
        sum.add(from + i, level(top >> (Integer.SIZE - width)) * step);
      }
      at += bytesOf(length);
    }
  }

  private int bytesOf(int levels) {
    return Math.ceilDiv(levels * scheme.codeBits(), Byte.SIZE);
  }

  private int code(double quotient) {
    double limited = Math.clamp(quotient, -scheme.greatestLevel(), scheme.greatestLevel());
    if (!scheme.isFloat()) {
      return (int) ((limited + ROUNDER) - ROUNDER);
    }
    int code = E4M3.round(Float.floatToRawIntBits((float) Math.abs(limited)));
    return limited < 0 ? code | E4M3_SIGN : code;
  }

  /** The code is sign-extended. */
  private double level(int code) {
    if (!scheme.isFloat()) {
      return code;
    }
    int magnitude = code & (E4M3_SIGN - 1);
    if (magnitude > E4M3.maxCode()) {
      throw new IllegalArgumentException("the payload holds a NaN");
    }
    return Math.copySign(E4M3.valueOf(magnitude), code);
  }
}
