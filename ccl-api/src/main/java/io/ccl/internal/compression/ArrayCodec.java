package io.ccl.internal.compression;

import io.ccl.Compressor.Block;
import io.ccl.Compressor.Sum;
import io.ccl.internal.FloatCodec;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Gives a {@link FloatCodec} its public methods, which work on a copy of the block. */
abstract class ArrayCodec implements FloatCodec {
  private float[] copy = new float[0];

  @Override
  public final void encode(Block block, ByteBuffer payload) {
    float[] values = copyOfLength(block.count());
    block.get(0, values, 0, block.count());
    encodeAndSubtract(values, block.count(), payload);
  }

  @Override
  public final void decode(ByteBuffer payload, Sum sum) {
    float[] values = copyOfLength(sum.count());
    // Adding to a negative zero keeps the sign of either zero.
    Arrays.fill(values, 0, sum.count(), -0f);
    decodeAndAdd(payload, values, sum.count());
    sum.add(0, values, 0, sum.count());
  }

  private float[] copyOfLength(int count) {
    if (copy.length < count) {
      copy = new float[count];
    }
    return copy;
  }
}
