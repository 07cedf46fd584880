package io.ccl.tests.api;

import io.ccl.Compressor;
import io.ccl.DataType;
import java.nio.ByteBuffer;

/**
 * A user-defined compressor. It sends each block's mean magnitude, and then the sign of each value.
 */
class SignCompressor implements Compressor, Compressor.Codec {
  @Override
  public String name() {
    return "sign";
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    return this;
  }

  @Override
  public int maxPayloadBytes(int count) {
    return Float.BYTES + count;
  }

  @Override
  public void encode(Block block, ByteBuffer payload) {
    double total = 0;
    for (int i = 0; i < block.count(); i++) {
      total += Math.abs(block.get(i));
    }
    payload.putFloat((float) (total / block.count()));
    for (int i = 0; i < block.count(); i++) {
      payload.put((byte) (block.get(i) < 0 ? -1 : 1));
    }
  }

  @Override
  public void decode(ByteBuffer payload, Sum sum) {
    float magnitude = payload.getFloat();
    for (int i = 0; i < sum.count(); i++) {
      sum.add(i, magnitude * payload.get());
    }
  }
}
