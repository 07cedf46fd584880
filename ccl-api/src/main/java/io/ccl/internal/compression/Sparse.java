package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.ElementFormat;
import java.nio.ByteBuffer;

/**
 * A codec that sends some of the values. The payload has one entry for each, by rising index: the
 * index as 16 unsigned bits, and then the value in the data's type.
 */
abstract class Sparse implements Compressor.Codec {
  private final ElementFormat format;
  private final int entryBytes;
  private final double ratio;

  Sparse(DataType<?> type, double ratio) {
    this.format = ElementFormat.of(type);
    this.entryBytes = Character.BYTES + format.byteSize();
    this.ratio = ratio;
  }

  static double checkRatio(double ratio) {
    if (ratio > 0 && ratio <= 1) {
      return ratio;
    }
    throw new IllegalArgumentException(
        "the ratio is " + ratio + ", but must be above 0 and at most 1: 0.01 sends 1%");
  }

  /** Returns k, the most values to send out of this many. */
  final long quota(long count) {
    long k = (long) Math.ceil(ratio * count);
    // The product may round up past a whole number, as 0.07 x 100 does.
    return k > 1 && (double) (k - 1) / count >= ratio ? k - 1 : k;
  }

  final void put(ByteBuffer payload, int index, double value) {
    int at = payload.position();
    payload.putChar(at, (char) index);
    format.putSaturated(payload, at + Character.BYTES, value);
    payload.position(at + entryBytes);
  }

  @Override
  public final int maxPayloadBytes(int count) {
    return count * entryBytes;
  }

  @Override
  public final void decode(ByteBuffer payload, Compressor.Sum sum) {
    if (payload.remaining() % entryBytes != 0) {
      throw new IllegalArgumentException(
          "a payload of " + payload.remaining() + " bytes is no whole number of entries");
    }
    int previous = -1;
    for (int at = payload.position(); at < payload.limit(); at += entryBytes) {
      int index = payload.getChar(at);
      if (index <= previous || index >= sum.count()) {
        throw new IllegalArgumentException(
            "the payload holds index %d after %d, in a block of %d"
                .formatted(index, previous, sum.count()));
      }
      sum.add(index, Payloads.getFinite(format, payload, at + Character.BYTES));
      previous = index;
    }
  }
}
