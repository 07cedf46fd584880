package io.ccl.runtime.composite;

import io.ccl.Compressor;
import io.ccl.internal.FloatCodec;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A frame is what a rank sends for one block, little-endian. NaNs and infinities are listed before
 * the codec's payload, so that no codec can lose them or leave them in the residual.
 *
 * <pre>
 * int32 n | n x (uint16 index, rising | int8 kind: 0 NaN, 1 infinity, -1 its negative) | payload
 * </pre>
 */
public final class CompressedFrames {
  private static final int ENTRY_BYTES = 3;
  private static final int MAX_PAYLOAD_BYTES = 16 << 20;

  private CompressedFrames() {}

  static int maxBytes(Compressor.Codec codec, int count) {
    int payload = codec.maxPayloadBytes(count);
    if (payload < 0 || payload > MAX_PAYLOAD_BYTES) {
      throw new IllegalArgumentException(
          "the codec's maxPayloadBytes is " + payload + ", but must be from 0 to 16 MiB");
    }
    return Integer.BYTES + count * ENTRY_BYTES + payload;
  }

  /**
   * Writes a tile's frame, and replaces the tile's values with the new residual.
   *
   * @param finite whether all the values are finite
   * @param alone the tile as the only block, if the codec is to survey that first
   */
  static void encode(
      CompressionTile tile,
      boolean finite,
      Compressor.@Nullable Values alone,
      Compressor.Codec codec,
      ByteBuffer frame) {
    int header = frame.position();
    frame.putInt(0);
    for (int i = 0; !finite && i < tile.count; i++) {
      double value = tile.get(i);
      if (!Double.isFinite(value)) {
        frame.putChar((char) i).put((byte) Math.signum(value));
        tile.set(i, 0);
      }
    }
    int start = frame.position();
    frame.putInt(header, (start - header - Integer.BYTES) / ENTRY_BYTES);
    if (alone != null) {
      codec.survey(alone);
    }
    tile.encodeAndSubtract(codec, frame.limit(start + codec.maxPayloadBytes(tile.count)));
    // Where a NaN or an infinity was sent, the old residual is kept, if it is finite.
    for (int at = header + Integer.BYTES; at < start; at += ENTRY_BYTES) {
      int index = frame.getChar(at);
      double old = tile.oldResidual(index);
      tile.set(index, Double.isFinite(old) ? old : 0);
    }
  }

  /**
   * Adds the frame between the buffer's position and limit to a sum.
   *
   * @throws IllegalArgumentException if it is malformed
   */
  public static void decode(ByteBuffer frame, Compressor.Codec codec, Compressor.Sum sum) {
    int entries = frame.remaining() < Integer.BYTES ? -1 : frame.getInt();
    if (entries < 0 || entries > frame.remaining() / ENTRY_BYTES) {
      throw new IllegalArgumentException("the frame is cut short");
    }
    int previous = -1;
    for (int i = 0; i < entries; i++) {
      int index = frame.getChar();
      int kind = frame.get();
      if (index <= previous || index >= sum.count() || Math.abs(kind) > 1) {
        throw new IllegalArgumentException(
            "the frame holds index %d of kind %d after %d, in a block of %d"
                .formatted(index, kind, previous, sum.count()));
      }
      sum.add(index, kind * Double.POSITIVE_INFINITY);
      previous = index;
    }
    if (codec instanceof FloatCodec direct && sum instanceof FloatTile tile) {
      tile.addPayload(direct, frame);
    } else {
      codec.decode(frame, sum);
    }
  }
}
