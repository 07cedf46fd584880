package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.ElementFormat;
import java.nio.ByteBuffer;

/**
 * Quantizes each run of 256 values. The payload has the run's step, which is a float32 unless the
 * data is float64, and then a byte for each value: the nearest multiple of the step, from -127 to
 * 127.
 */
public final class ScaledInt8 implements Compressor {
  public static final ScaledInt8 INSTANCE = new ScaledInt8();

  private static final int RUN = 256;
  private static final int LEVELS = 127;
  // Adding this leaves the nearest integer, ties to even, in the low bits of a double.
  private static final double ROUNDER = 0x1.8p52;

  private ScaledInt8() {}

  @Override
  public String name() {
    return "int8";
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    ElementFormat stepFormat = ElementFormat.of(type).accumulator();
    return new Runs(stepFormat, stepFormat.maxFinite() / 128);
  }

  @Override
  public String toString() {
    return name();
  }

  /** The step is at most {@code maxStep}, so that multiplying it by a byte cannot overflow. */
  private record Runs(ElementFormat stepFormat, double maxStep) implements Codec {
    @Override
    public int maxPayloadBytes(int count) {
      return count + Math.ceilDiv(count, RUN) * stepFormat.byteSize();
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      for (int from = 0; from < block.count(); from += RUN) {
        encodeRun(block, from, Math.min(RUN, block.count() - from), payload);
      }
    }

    @Override
    public void decode(ByteBuffer payload, Sum sum) {
      Payloads.expectLength(payload, maxPayloadBytes(sum.count()));
      int at = payload.position();
      for (int from = 0; from < sum.count(); from += RUN) {
        double step = Payloads.getFinite(stepFormat, payload, at);
        if (step < 0 || step > maxStep) {
          throw new IllegalArgumentException("the payload holds a step of " + step);
        }
        at += stepFormat.byteSize();
        int length = Math.min(RUN, sum.count() - from);
        for (int i = 0; i < length; i++) {
          sum.add(from + i, payload.get(at + i) * step);
        }
        at += length;
      }
    }

    private void encodeRun(Block block, int from, int length, ByteBuffer payload) {
      double greatest = 0;
      for (int i = 0; i < length; i++) {
        double magnitude = Math.abs(block.get(from + i));
        if (magnitude > greatest) {
          greatest = magnitude;
        }
      }
      int at = payload.position();
      stepFormat.putSaturated(payload, at, Math.min(greatest / LEVELS, maxStep));
      double step = Payloads.getFinite(stepFormat, payload, at);
      double divisor = step == 0 ? 1 : step;
      at += stepFormat.byteSize();
      for (int i = 0; i < length; i++) {
        int level = (int) Double.doubleToRawLongBits(block.get(from + i) / divisor + ROUNDER);
        payload.put(at + i, (byte) Math.max(-LEVELS, Math.min(LEVELS, level)));
      }
      payload.position(at + length);
    }
  }
}
