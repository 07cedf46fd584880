package io.ccl;

import io.ccl.internal.Messages;
import io.ccl.internal.Transfer;
import org.jspecify.annotations.Nullable;

/**
 * Says which messages a receive or a probe of {@link Messaging} takes. Of those that match, it gets
 * the one that arrived first, so two messages of one sender are received in the order sent. A
 * selector is immutable, and may be used for any number of calls.
 */
public final class MessageSelector {
  private final int source;
  private final long tag;
  private final long mask;
  private final boolean hasDeadline;

  // For a claimed message: the communicator that holds it, and its number there.
  private final @Nullable Messages holder;
  private final long claim;

  private MessageSelector(
      int source, long tag, long mask, boolean hasDeadline, @Nullable Messages holder, long claim) {
    this.source = source;
    this.tag = tag;
    this.mask = mask;
    this.hasDeadline = hasDeadline;
    this.holder = holder;
    this.claim = claim;
  }

  /** Selects messages with this tag, from a rank or from {@link Communicator#ANY_SOURCE}. */
  public static MessageSelector of(int source, long tag) {
    return masked(source, tag, Transfer.WHOLE_TAG);
  }

  /** Selects messages with any tag, from a rank or from {@link Communicator#ANY_SOURCE}. */
  public static MessageSelector anyTag(int source) {
    return masked(source, 0, 0);
  }

  /**
   * Selects messages whose tag equals {@code tag} in the bits that are set in {@code mask}, from a
   * rank or from {@link Communicator#ANY_SOURCE}.
   */
  public static MessageSelector masked(int source, long tag, long mask) {
    return new MessageSelector(source, tag, mask, true, null, 0);
  }

  static MessageSelector ofClaim(Messages holder, Transfer claimed) {
    return new MessageSelector(
        claimed.source, claimed.tag, Transfer.WHOLE_TAG, true, holder, claimed.claim);
  }

  /**
   * Returns this selector for a call that waits for its message for as long as it takes, with no
   * warning and no timeout. The call still fails if a rank dies or aborts, or if every rank that
   * could send the message has closed.
   */
  public MessageSelector withoutDeadline() {
    return new MessageSelector(source, tag, mask, false, holder, claim);
  }

  int source() {
    return source;
  }

  long tag() {
    return tag;
  }

  boolean isClaim() {
    return holder != null;
  }

  /** Returns whether it names one tag, and no claimed message. */
  boolean hasOneTag() {
    return mask == Transfer.WHOLE_TAG && holder == null;
  }

  @SuppressWarnings("ReferenceEquality")
  void checkUsableOn(Messages messages) {
    if (holder != null && holder != messages) {
      throw new IllegalArgumentException(
          "the message was claimed on another communicator: receive it there");
    }
  }

  /** Sets all but the source and the tag, which the transfer has already. */
  void applyTo(Transfer transfer) {
    transfer.tagMask = mask;
    transfer.hasDeadline = hasDeadline;
    transfer.claim = claim;
  }

  @Override
  public String toString() {
    return Transfer.describe(source, tag, mask);
  }
}
