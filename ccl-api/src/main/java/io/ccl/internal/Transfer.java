package io.ccl.internal;

import org.jspecify.annotations.Nullable;

/** The arguments and the result of a send, a receive, or both at once. */
public abstract class Transfer {
  /** How the length of a message must relate to the room for it. */
  public enum Fit {
    EXACT,
    UP_TO,
    ALLOCATE
  }

  public final MessageBuffers send = new MessageBuffers();
  public final MessageBuffers receive = new MessageBuffers();
  public Fit fit = Fit.EXACT;

  // The result of the receive: the sender, the number of elements, and for ALLOCATE the new buffer.
  public int source;
  public long count;
  public @Nullable Buffer<?> allocated;

  protected Transfer() {}

  /** Lets the next blocking call reuse this object, once its call has returned or thrown. */
  public abstract void recycle();
}
