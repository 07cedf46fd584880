package io.ccl;

import io.ccl.internal.Messages.Delivery;

/** The envelope of a message that has arrived. */
public sealed class Received permits Message {
  private final int source;
  private final long tag;
  private final long count;

  Received(Delivery delivery) {
    this.source = delivery.source();
    this.tag = delivery.tag();
    this.count = delivery.count();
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
