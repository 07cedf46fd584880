package io.ccl.backend.aeron;

import io.ccl.spi.Lane;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Optional;

/**
 * A datagram between postboxes. Each may be lost or repeated without harm.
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
    /** A stream is opening. */
    KNOCK,
    /** How much of the sender's stream has arrived? */
    ASK,
    /** This much of it. */
    RECEIPT,
    /** The sender has closed its transport. */
    GOODBYE
  }

  /** Returns the group that a datagram of {@link #BYTES} claims to be for. */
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

  /** Returns nothing unless the bytes are a note of this version by a member of the group. */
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
