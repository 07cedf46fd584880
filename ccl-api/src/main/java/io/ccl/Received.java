package io.ccl;

import io.ccl.internal.Transfer;

/** The envelope of a message that has arrived. */
public sealed class Received permits Message {
  private final int source;
  private final long tag;
  private final long count;

  Received(Transfer done) {
    this(done.source, done.receive.tag, done.count);
  }

  Received(int source, long tag, long count) {
    this.source = source;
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

  /** Returns the number of elements in it. */
  public final long count() {
    return count;
  }

  @Override
  public final String toString() {
    return count + " elements from rank " + source + " with tag " + tag;
  }
}
