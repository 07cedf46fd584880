package io.ccl.tests.api;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.runtime.composite.CompressedFrames;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import java.util.List;

/**
 * A Jazzer target for the codecs. Decoding any bytes must either refuse them as malformed, or add
 * finite numbers to distinct elements within the block.
 */
public final class PayloadFuzzer {
  private static final List<DataType<?>> TYPES = Numbers.FLOATS;
  private static final List<Compressor.Codec> CODECS =
      List.of(
              Compressor.none(),
              Compressor.topK(1),
              Compressor.randomK(1, 0),
              Compressor.float16(),
              Compressor.bfloat16(),
              Compressor.int8(),
              Compressor.int4(),
              Compressor.float8())
          .stream()
          .flatMap(compressor -> TYPES.stream().map(compressor::newCodec))
          .toList();

  private PayloadFuzzer() {}

  /** The first three bytes choose the codec and the block's length. */
  public static void fuzzerTestOneInput(byte[] input) {
    if (input.length < 3) {
      return;
    }
    ByteBuffer bytes = ByteBuffer.wrap(input).order(ByteOrder.LITTLE_ENDIAN);
    int choice = Byte.toUnsignedInt(bytes.get()) % CODECS.size();
    int count = bytes.getChar() + 1;
    Compressor.Codec codec = CODECS.get(choice);
    DataType<?> type = TYPES.get(choice % TYPES.size());
    expectRefusedOrValid(() -> codec.decode(bytes.position(3), new CheckingSum(type, count, true)));
    expectRefusedOrValid(
        () ->
            CompressedFrames.decode(bytes.position(3), codec, new CheckingSum(type, count, false)));
  }

  private static void expectRefusedOrValid(Runnable decoding) {
    try {
      decoding.run();
    } catch (IllegalArgumentException refusal) {
      if (!refusal.getMessage().contains("payload") && !refusal.getMessage().contains("frame")) {
        throw new AssertionError("refused by accident", refusal);
      }
    }
  }

  /** A frame, unlike a payload, may add a NaN or an infinity to an element as well. */
  private record CheckingSum(DataType<?> type, int count, boolean payloadOnly, BitSet seen)
      implements Compressor.Sum {
    CheckingSum(DataType<?> type, int count, boolean payloadOnly) {
      this(type, count, payloadOnly, new BitSet());
    }

    @Override
    public void add(int index, double value) {
      boolean finite = Double.isFinite(type == DataType.FLOAT64 ? value : (float) value);
      if (index < 0 || index >= count || (payloadOnly && (!finite || seen.get(index)))) {
        throw new AssertionError(value + " at " + index + " of " + count);
      }
      seen.set(index);
    }
  }
}
