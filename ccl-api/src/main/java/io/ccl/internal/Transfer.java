package io.ccl.internal;

import org.jspecify.annotations.Nullable;

/** The arguments and the result of a send, a receive, or both at once. */
public abstract class Transfer {
  /** The {@link #tagMask} of a receive that takes one tag. */
  public static final long WHOLE_TAG = -1;

  /** The {@link #count} of a probe that does not wait, and has found nothing. */
  public static final long NO_MESSAGE = -1;

  /** How the length of a message must relate to the room for it. A probe has no room. */
  public enum Fit {
    EXACT,
    UP_TO,
    TRUNCATE,
    ALLOCATE,
    PROBE,
    /** A probe that sets the message aside, under the number that it leaves in {@link #claim}. */
    CLAIM
  }

  public final MessageBuffers send = new MessageBuffers();
  public final MessageBuffers receive = new MessageBuffers();
  public Fit fit = Fit.EXACT;

  /** Whether the send must not end before its receive has matched it. */
  public boolean synchronous;

  /** The bits in which a message's tag must equal the receive's. */
  public long tagMask = WHOLE_TAG;

  /** Whether the timeout limits the wait for a matching message. */
  public boolean hasDeadline = true;

  /** Whether a probe waits for a matching message. */
  public boolean waits = true;

  /** The number of the claimed message that the receive takes, or 0. */
  public long claim;

  // The result of the receive: the message's envelope, and for ALLOCATE the new buffer. A probe
  // also leaves the message's type in receive.type.
  public int source;
  public long tag;
  public long count;
  public @Nullable Buffer<?> allocated;

  protected Transfer() {}

  /** Returns text such as {@code from rank 2 with any tag}. */
  public static String describe(int source, long tag, long mask) {
    String from = source == Engine.ANY_SOURCE ? "from any rank" : "from rank " + source;
    if (mask == 0) {
      return from + " with any tag";
    }
    return from
        + " with tag "
        + tag
        + (mask == WHOLE_TAG ? "" : " under mask 0x" + Long.toHexString(mask));
  }

  public final boolean isProbe() {
    return fit == Fit.PROBE || fit == Fit.CLAIM;
  }

  /** Restores the defaults, and lets the buffers be collected. */
  protected final void clear() {
    send.clear();
    receive.clear();
    allocated = null;
    synchronous = false;
    tagMask = WHOLE_TAG;
    hasDeadline = true;
    waits = true;
    claim = 0;
  }

  /** Lets the next blocking call reuse this object, once its call has returned or thrown. */
  public abstract void recycle();
}
