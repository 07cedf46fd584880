package io.ccl.internal;

import io.ccl.Compressor;
import java.nio.ByteBuffer;

/**
 * A built-in codec that also works directly on the runtime's array of a block, which saves copies
 * and passes. The payloads are those of its public methods.
 */
public interface FloatCodec extends Compressor.Codec {
  /** Writes the payload of finite values, and subtracts from them what it decodes to. */
  void encodeAndSubtract(float[] values, int count, ByteBuffer payload);

  /**
   * Adds a payload's values to a sum.
   *
   * @throws IllegalArgumentException if the payload is malformed
   */
  void decodeAndAdd(ByteBuffer payload, float[] sum, int count);

  /** Returns the compressor whose payloads these are. */
  Compressor compressor();
}
