package io.ccl.internal.compression;

import io.ccl.DataType;
import io.ccl.DataType.BFloat16;
import io.ccl.DataType.Float16;
import java.nio.ByteBuffer;

/** Writes and reads the numbers in the built-in compressors' payloads. */
final class Payloads {
  private static final float MAX_FLOAT16 = 65504;
  private static final float MAX_BFLOAT16 = 0x1.fep127f;

  private Payloads() {}

  /** Writes the nearest finite value of a type; the residual takes what does not fit. */
  static void put(DataType<?> type, ByteBuffer payload, int at, double value) {
    if (type == DataType.FLOAT32) {
      payload.putFloat(at, (float) value);
    } else if (type == DataType.FLOAT64) {
      payload.putDouble(at, value);
    } else if (type == DataType.FLOAT16) {
      payload.putShort(at, Float.floatToFloat16(within(MAX_FLOAT16, (float) value)));
    } else {
      payload.putShort(at, BFloat16.fromFloat(within(MAX_BFLOAT16, (float) value)));
    }
  }

  static double get(DataType<?> type, ByteBuffer payload, int at) {
    double value;
    if (type == DataType.FLOAT32) {
      value = payload.getFloat(at);
    } else if (type == DataType.FLOAT64) {
      value = payload.getDouble(at);
    } else if (type == DataType.FLOAT16) {
      value = Float16.toFloat(payload.getShort(at));
    } else {
      value = BFloat16.toFloat(payload.getShort(at));
    }
    if (!Double.isFinite(value)) {
      throw new IllegalArgumentException("the payload holds " + value);
    }
    return value;
  }

  static void expectLength(ByteBuffer payload, int bytes) {
    if (payload.remaining() != bytes) {
      throw new IllegalArgumentException(
          "the payload has " + payload.remaining() + " bytes instead of " + bytes);
    }
  }

  private static float within(float limit, float value) {
    return Math.abs(value) <= limit ? value : Math.copySign(limit, value);
  }
}
