package io.ccl.backend.aeron;

import io.ccl.spi.Lane;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Optional;

/**
 * A datagram between two ranks' {@link SetupSocket}s. Losing or repeating one does no harm.
 *
 * <pre>
 * group (8) | version (1) | type (1) | lane (1) | from (4) | to (4) | position (8) | tag (32)
 * </pre>
 */
record SetupMessage(Type type, Lane lane, int from, int to, long position) {
  static final int BYTES = 59;
  private static final int BODY_BYTES = 27;

  /** The ordinals are part of the format. */
  enum Type {
    /** The sender is opening a stream to the receiver. */
    OPENING,
    /** Asks how much of the sender's stream has arrived. */
    RECEIPT_REQUEST,
    /** The reply: the stream has arrived up to {@code position}. */
    RECEIPT,
    /** The sender has closed its transport. */
    CLOSED
  }

  /** Returns the group id, not yet authenticated, of a datagram of {@link #BYTES} bytes. */
  static long group(byte[] bytes) {
    return ByteBuffer.wrap(bytes).getLong();
  }

  @SuppressWarnings("EnumOrdinal")
  byte[] encode(GroupIds ids) {
    ByteBuffer out =
        ByteBuffer.allocate(BYTES)
            .putLong(ids.group())
            .put(HostProbe.VERSION)
            .put((byte) type.ordinal())
            .put((byte) GroupIds.index(lane, 0))
            .putInt(from)
            .putInt(to)
            .putLong(position);
    return out.put(ids.tag(Arrays.copyOf(out.array(), BODY_BYTES))).array();
  }

  /**
   * Returns empty unless the bytes are a message of this version, authenticated with the group's
   * secret.
   */
  @SuppressWarnings("EnumOrdinal")
  static Optional<SetupMessage> decode(byte[] bytes, GroupIds ids) {
    if (bytes.length != BYTES
        || !MessageDigest.isEqual(
            ids.tag(Arrays.copyOf(bytes, BODY_BYTES)),
            Arrays.copyOfRange(bytes, BODY_BYTES, BYTES))) {
      return Optional.empty();
    }
    ByteBuffer in = ByteBuffer.wrap(bytes).position(Long.BYTES);
    byte version = in.get();
    int type = Byte.toUnsignedInt(in.get());
    int lane = Byte.toUnsignedInt(in.get());
    if (version != HostProbe.VERSION || type >= Type.values().length || lane > 1) {
      return Optional.empty();
    }
    return Optional.of(
        new SetupMessage(
            Type.values()[type],
            lane == 0 ? Lane.COLLECTIVE : Lane.MESSAGE,
            in.getInt(),
            in.getInt(),
            in.getLong()));
  }
}
