package io.ccl;

import io.ccl.internal.Transfer;

/** The envelope of a message that has arrived, which a receive or a probe returns. */
public sealed class Received permits Message, ClaimedMessage {
  // Two narrow fields keep the object, which every receive allocates, at 32 bytes.
  private final char source;
  private final byte typeCode;
  private final long tag;
  private final long count;

  Received(Transfer done) {
    this(done.source, done.tag, done.receive.type, done.count);
  }

  Received(int source, long tag, DataType<?> type, long count) {
    this.typeCode = (byte) type.code();
    this.source = (char) source;
    this.tag = tag;
    this.count = count;
  }

  /** Returns the rank that sent it. */
  public final int source() {
    return source;
  }

  /** Returns its tag. */
  public final long tag() {
    return tag;
  }

  /** Returns the type of its elements. */
  public final DataType<?> type() {
    return DataType.values().get(typeCode);
  }

  /** Returns the number of elements that were sent. */
  public final long count() {
    return count;
  }

  @Override
  public final String toString() {
    return count + " elements from rank " + source() + " with tag " + tag;
  }
}
