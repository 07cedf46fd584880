package io.ccl.internal.compression;

import io.ccl.internal.ElementFormat;
import java.nio.ByteBuffer;

/** Checks what the built-in codecs read, since a payload comes from another rank. */
final class Payloads {
  private Payloads() {}

  static double getFinite(ElementFormat format, ByteBuffer payload, int at) {
    double value = format.get(payload, at);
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
}
