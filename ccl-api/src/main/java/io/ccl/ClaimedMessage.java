package io.ccl;

import io.ccl.internal.Messages;
import io.ccl.internal.Transfer;

/**
 * A message that {@link Messaging#claim} has set aside. No probe or receive finds it any more,
 * except one receive with its {@link #selector}.
 */
public final class ClaimedMessage extends Received {
  private final MessageSelector selector;

  ClaimedMessage(Messages holder, Transfer done) {
    super(done);
    this.selector = MessageSelector.ofClaim(holder, done);
  }

  /**
   * Returns the selector of this message alone, for any receive of the communicator that claimed
   * it. A second receive with it fails with an {@link IllegalStateException}, and leaves the
   * communicator usable.
   */
  public MessageSelector selector() {
    return selector;
  }
}
