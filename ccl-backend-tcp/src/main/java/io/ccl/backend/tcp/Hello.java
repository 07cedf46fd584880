package io.ccl.backend.tcp;

import io.ccl.spi.Lane;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;

/**
 * A client's request: to open a lane, or for a receipt, which confirms that the bytes it has sent
 * on a lane have arrived.
 *
 * <pre>
 * magic (4) | version (1) | lane (1) | group (16) | from (4) | to (4) | receipt (8) | nonce (16)
 * </pre>
 *
 * @param receiptBytes 0 to open the lane; otherwise how many bytes the server is to confirm
 */
record Hello(UUID group, Lane lane, int from, int to, long receiptBytes, UUID nonce) {
  static final byte VERSION = 1;
  static final int BYTES = 54;
  private static final int MAGIC = 0x63636c74; // "cclt"

  boolean asksForReceipt() {
    return receiptBytes > 0;
  }

  byte[] encode() {
    return ByteBuffer.allocate(BYTES)
        .putInt(MAGIC)
        .put(VERSION)
        .put((byte) (lane == Lane.COLLECTIVE ? 0 : 1))
        .putLong(group.getMostSignificantBits())
        .putLong(group.getLeastSignificantBits())
        .putInt(from)
        .putInt(to)
        .putLong(receiptBytes)
        .putLong(nonce.getMostSignificantBits())
        .putLong(nonce.getLeastSignificantBits())
        .array();
  }

  /** Returns empty unless the bytes are a well-formed hello of this version. */
  static Optional<Hello> decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    if (bytes.length != BYTES || in.getInt() != MAGIC || in.get() != VERSION) {
      return Optional.empty();
    }
    byte lane = in.get();
    UUID group = new UUID(in.getLong(), in.getLong());
    int from = in.getInt();
    int to = in.getInt();
    long receiptBytes = in.getLong();
    UUID nonce = new UUID(in.getLong(), in.getLong());
    if ((lane != 0 && lane != 1) || from < 0 || to < 0 || from == to || receiptBytes < 0) {
      return Optional.empty();
    }
    return Optional.of(
        new Hello(
            group, lane == 0 ? Lane.COLLECTIVE : Lane.MESSAGE, from, to, receiptBytes, nonce));
  }
}
