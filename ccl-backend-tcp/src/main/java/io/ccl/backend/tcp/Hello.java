package io.ccl.backend.tcp;

import io.ccl.spi.Lane;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;

/**
 * A request about a lane. It is the first message on a connection, or a signal through the control
 * plane to a peer that may not be reachable.
 *
 * <pre>
 * magic (4) | version (1) | kind (1) | lane (1) | rail (1) | group (16) | from (4) | to (4)
 *   | generation (4) | amount (8) | nonce (16)
 * </pre>
 */
record Hello(
    Kind kind,
    UUID group,
    Lane lane,
    int from,
    int to,
    int generation,
    int rail,
    long amount,
    UUID nonce) {
  static final byte VERSION = 2;
  static final int BYTES = 60;
  private static final int MAGIC = 0x63636c74; // "cclt"

  /** The ordinals are part of the wire format. */
  enum Kind {
    /** Opens a rail on this connection. As a signal, it asks the peer to connect. */
    OPEN,
    /** Asks for confirmation that {@code amount} bytes have arrived on a rail. */
    RECEIPT,
    /**
     * Asks to be joined to the other connection with the same nonce. As a signal, it asks the peer
     * to send that other hello to the rank {@code amount}.
     */
    RELAY,
    /** The signal that answers OPEN: the sender is alive, and is trying to connect. */
    ALIVE,
    /** The signal that answers RECEIPT. */
    ARRIVED
  }

  Hello reply(Kind answer) {
    return new Hello(answer, group, lane, to, from, generation, rail, amount, nonce);
  }

  byte[] encode() {
    return ByteBuffer.allocate(BYTES)
        .putInt(MAGIC)
        .put(VERSION)
        .put((byte) kind.ordinal())
        .put((byte) (lane == Lane.COLLECTIVE ? 0 : 1))
        .put((byte) rail)
        .putLong(group.getMostSignificantBits())
        .putLong(group.getLeastSignificantBits())
        .putInt(from)
        .putInt(to)
        .putInt(generation)
        .putLong(amount)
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
    int kind = Byte.toUnsignedInt(in.get());
    int lane = Byte.toUnsignedInt(in.get());
    int rail = Byte.toUnsignedInt(in.get());
    UUID group = new UUID(in.getLong(), in.getLong());
    int from = in.getInt();
    int to = in.getInt();
    int generation = in.getInt();
    long amount = in.getLong();
    UUID nonce = new UUID(in.getLong(), in.getLong());
    if (kind >= Kind.values().length
        || lane > 1
        || (from | to | generation | amount) < 0
        || from == to) {
      return Optional.empty();
    }
    return Optional.of(
        new Hello(
            Kind.values()[kind],
            group,
            lane == 0 ? Lane.COLLECTIVE : Lane.MESSAGE,
            from,
            to,
            generation,
            rail,
            amount,
            nonce));
  }
}
