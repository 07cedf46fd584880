package io.ccl.runtime.composite;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.ElementFormat;
import java.nio.ByteBuffer;

/**
 * One block of a compressed all-reduce on the host, in the precision that it is computed in. The
 * input and the residual are copied into two staging buffers of the data's type, and the new
 * residual or the result is copied out of the first.
 */
abstract sealed class CompressionTile implements Compressor.Block, Compressor.Sum
    permits FloatTile, DoubleTile {
  /** The staging buffer for the input and for both outputs. Its length is the tile's capacity. */
  final Buffer<?> data;

  /** The staging buffer for the old residual. */
  final Buffer<?> residual;

  /** The elements in the current block. */
  int count;

  /** What {@link #add} multiplies by: -1 to subtract the sent values, and 1 to sum payloads. */
  float sign = 1;

  CompressionTile(Buffer<?> data, Buffer<?> residual) {
    this.data = data;
    this.residual = residual;
  }

  static CompressionTile of(DataType<?> type, int capacity) {
    return switch (ElementFormat.of(type).accumulator()) {
      case FLOAT32 -> new FloatTile(type, capacity);
      case FLOAT64 -> new DoubleTile(capacity);
      default -> throw ElementFormat.of(type).unsupported("compression");
    };
  }

  @Override
  public final int count() {
    return count;
  }

  /** Sets the values to the staged input. */
  abstract void takeInput();

  /** Adds the staged residual to the values; returns whether all are finite. */
  abstract boolean addResidual();

  abstract boolean allFinite();

  /** Writes the payload of the values, which are finite, and subtracts what it decodes to. */
  void encodeAndSubtract(Compressor.Codec codec, ByteBuffer payload) {
    int start = payload.position();
    codec.encode(this, payload);
    int end = payload.position();
    sign = -1;
    codec.decode(payload.position(start).limit(end), this);
    sign = 1;
    payload.limit(end).position(end);
  }

  abstract void set(int index, double value);

  /** Returns an element of the residual as it was staged. */
  abstract double oldResidual(int index);

  /** Stages the values as the new residual, each as the nearest finite number, and NaN as zero. */
  abstract void stageResidual();

  abstract void clear();

  /** Stages the values, divided by {@code divisor}, as the result. */
  abstract void stageResult(int divisor);
}
