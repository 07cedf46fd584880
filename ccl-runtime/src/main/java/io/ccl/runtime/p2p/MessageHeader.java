package io.ccl.runtime.p2p;

import io.ccl.DataType;

/**
 * The header of every frame on the message lane. An object is reused from frame to frame.
 *
 * <pre>
 *  0  kind, flags and type code
 *  8  tag
 * 16  count in elements; for CREDIT, bytes; for STUCK, the id of the sender's own blocked send
 * 24  id of a rendezvous send, chosen by its sender; for EAGER, how many more messages with this
 *     header follow, each as its payload alone
 * 32  payload, for EAGER (in the same call of trySend) and DATA (in calls of its own)
 * </pre>
 *
 * A short message is sent at once as EAGER. It costs credit, which the receiver returns as it
 * consumes messages, so that unexpected messages take bounded memory. Any other message uses the
 * rendezvous protocol: RTS, CTS, DATA. Between GPUs it may go on as {@link DirectTransfers}
 * describes.
 */
final class MessageHeader {
  static final int WORDS = 4;
  static final int BYTES = WORDS * Long.BYTES;
  static final int MAX_EAGER_BYTES = 64 << 10;
  static final long STAMP = 0x63636c2d6d736731L;

  /** The flag of a message whose sender is in a blocking call. */
  static final int BLOCKING = 0x100;

  /** The flag of a message of {@code PreparedCalls}, which no ordinary receive matches. */
  static final int PREPARED = 0x200;

  static final int ID_WORD = 3;

  private static final Kind[] KINDS = Kind.values();
  private static final DataType<?>[] TYPES = DataType.values().toArray(new DataType<?>[0]);

  enum Kind {
    EAGER,
    /** Request to send. */
    RTS,
    /** Clear to send: a receive has matched the RTS. */
    CTS,
    DATA,
    CREDIT,
    /** The receiver is closing, and will never answer this RTS with a CTS. */
    DECLINE,
    /** The frame's sender cannot receive this RTS, because it is blocked in a send of its own. */
    STUCK,
    /** An RTS that may be answered by ASK as well as by CTS. */
    DIRECT_RTS,
    ASK,
    GO,
    LATER,
    /** The receiver's part of a direct transfer has ended. */
    RECEIPT
  }

  final long[] words = new long[WORDS];

  @SuppressWarnings("EnumOrdinal") // All ranks run the same build.
  void set(Kind kind, int typeCode, int flags, long tag, long count, long id) {
    words[0] = kind.ordinal() | flags | (typeCode << 16);
    words[1] = tag;
    words[2] = count;
    words[ID_WORD] = id;
  }

  void set(MessageHeader other) {
    System.arraycopy(other.words, 0, words, 0, WORDS);
  }

  /** Throws unless what a peer sent can be decoded. */
  void check() {
    if ((words[0] & 0xff) >= KINDS.length || typeCode() >= TYPES.length || count() < 0) {
      throw new IllegalStateException("a message's header is corrupt");
    }
  }

  Kind kind() {
    return KINDS[(int) words[0] & 0xff];
  }

  boolean has(int flag) {
    return (words[0] & flag) != 0;
  }

  DataType<?> type() {
    return TYPES[typeCode()];
  }

  private int typeCode() {
    return (int) (words[0] >> 16) & 0xff;
  }

  long tag() {
    return words[1];
  }

  long count() {
    return words[2];
  }

  long id() {
    return words[ID_WORD];
  }

  long payloadBytes() {
    return Math.multiplyExact(count(), type().byteSize());
  }

  /** Returns whether both are eager messages that differ in their payload alone. */
  boolean isEagerLike(MessageHeader other) {
    return kind() == Kind.EAGER
        && (words[0] | BLOCKING) == (other.words[0] | BLOCKING)
        && tag() == other.tag()
        && count() == other.count();
  }

  /** Returns what an eager message costs in credit. An empty one must not be free. */
  static long creditCost(long bytes) {
    return Math.max(1, bytes);
  }

  /** Returns the credit that each rank starts with towards each other. */
  static long initialCredit(int size) {
    return Math.clamp((64L << 20) / size, 2 * creditCost(MAX_EAGER_BYTES), 1 << 20);
  }
}
