package io.ccl.runtime.p2p;

/**
 * The header of everything on the message lane.
 *
 * <pre>
 *  0  kind, flags and type code
 *  8  tag
 * 16  count in elements; for CREDIT, bytes; for STUCK, the id of the sender's own blocked send
 * 24  id of a long message, numbered by its sender; for EAGER, how many more messages with this
 *     header follow, each as its payload alone
 * 32  payload, for EAGER (in the same offer) and DATA (in offers of its own)
 * </pre>
 *
 * A short message goes at once as EAGER, against credit that the receiver gives back as it consumes
 * them, which bounds unexpected messages. Any other goes as RTS, CTS, DATA, or as {@link
 * DirectTransfers} describes.
 */
record MessageHeader(Kind kind, int typeCode, boolean blocking, long tag, long count, long id) {
  static final int WORDS = 4;
  static final int ID_OFFSET = 3 * Long.BYTES;
  static final int BYTES = WORDS * Long.BYTES;
  static final int MAX_EAGER_BYTES = 64 << 10;
  static final long STAMP = 0x63636c2d6d736731L;

  private static final Kind[] KINDS = Kind.values();

  enum Kind {
    EAGER,
    RTS,
    CTS,
    DATA,
    CREDIT,
    /** The receiver is closing, and will never accept this offer. */
    DECLINE,
    /** The sender cannot accept this offer, because it is blocked in a send of its own. */
    STUCK,
    /** An offer that may be answered by ASK as well as by CTS. */
    DIRECT_OFFER,
    ASK,
    GO,
    LATER,
    /** The receiver's exchange has ended. */
    RECEIPT
  }

  static MessageHeader control(Kind kind, long count, long id) {
    return new MessageHeader(kind, 0, false, 0, count, id);
  }

  static MessageHeader decode(long[] words) {
    int kind = (int) words[0] & 0xff;
    if (kind >= KINDS.length || words[2] < 0) {
      throw new IllegalStateException("a message's header is corrupt");
    }
    return new MessageHeader(
        KINDS[kind],
        (int) (words[0] >> 16) & 0xff,
        (words[0] & 0x100) != 0,
        words[1],
        words[2],
        words[3]);
  }

  void encode(long[] words) {
    words[0] = kind.ordinal() | (blocking ? 0x100 : 0) | (typeCode << 16);
    words[1] = tag;
    words[2] = count;
    words[3] = id;
  }

  /** Returns what an eager message costs in credit. An empty one must not be free. */
  static long creditCost(long bytes) {
    return Math.max(1, bytes);
  }

  /** Returns whether both are eager messages that differ in their payload alone. */
  boolean isEagerLike(MessageHeader other) {
    return kind == Kind.EAGER
        && other.kind == Kind.EAGER
        && tag == other.tag
        && count == other.count
        && typeCode == other.typeCode;
  }

  /** Returns the credit that each rank starts with towards each other. */
  static long initialCredit(int size) {
    return Math.clamp((64L << 20) / size, 2 * creditCost(MAX_EAGER_BYTES), 1 << 20);
  }
}
