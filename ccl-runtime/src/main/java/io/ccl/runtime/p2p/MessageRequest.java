package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Messages.Delivery;
import io.ccl.internal.Messages.Receive;
import io.ccl.internal.Messages.Send;
import io.ccl.internal.Messages.Transfer;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.progress.Completion;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One transfer in progress. Only the thread that has the turn touches it. */
final class MessageRequest {
  final Transfer transfer;
  final boolean blocking;
  final Completion<Delivery> completion;
  boolean sending;
  boolean receiving;

  /** Whether a message has been found for the receive. */
  boolean matched;

  /** The id of the send while it waits to be accepted, and otherwise 0. */
  long offerId;

  @Nullable Delivery delivery;

  /** The library that carried its data, if the transport did not. */
  @Nullable String carrier;

  /**
   * The traffic seen with its peers when it was last checked, and since when that has not changed.
   */
  long seenTraffic = -1;

  long quietSinceNanos;

  /** How much of that time the program has spent waiting for it. */
  long awaitedNanos;

  boolean linkLooksBroken;

  // Its neighbours in the ActiveErrands.
  @Nullable MessageRequest previous;
  @Nullable MessageRequest next;

  MessageRequest(Transfer transfer, boolean blocking, Completion<Delivery> completion) {
    this.transfer = transfer;
    this.blocking = blocking;
    this.completion = completion;
    this.sending = transfer.send() != null;
    this.receiving = transfer.receive() != null;
  }

  Send send() {
    return Objects.requireNonNull(transfer.send());
  }

  Receive receive() {
    return Objects.requireNonNull(transfer.receive());
  }

  long sendCount() {
    return BufferCursor.count(send().parts());
  }

  long sendBytes() {
    return sendCount() * send().type().byteSize();
  }

  BufferCursor sendData() {
    return new BufferCursor(send().parts(), sendBytes());
  }

  /** Returns whether the peer has yet to make the matching call. */
  boolean awaitsMatch() {
    return receiving ? !matched : offerId != 0;
  }

  /** Returns the rank that it now waits for, or {@code ANY_SOURCE}. */
  int awaitedPeer() {
    if (!receiving) {
      return send().destination();
    }
    return delivery == null ? receive().source() : delivery.source();
  }

  void fail(Throwable cause) {
    Buffer<?> allocated = delivery == null ? null : delivery.allocated();
    try {
      if (allocated != null) {
        allocated.close();
      }
    } catch (Throwable e) {
      Warnings.warn("A received buffer could not be freed", e);
    }
    completion.fail(cause);
  }

  String describe() {
    if (!receiving) {
      return "send of "
          + sendCount()
          + " "
          + send().type()
          + " to rank "
          + send().destination()
          + " with tag "
          + send().tag();
    }
    int source = receive().source();
    return "receive from "
        + (source == Engine.ANY_SOURCE ? "any rank" : "rank " + source)
        + " with tag "
        + receive().tag();
  }
}
