package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.internal.Transfer;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.progress.Completion;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A transfer and its progress. From the moment it is started until its completion ends, only the
 * thread that holds the progress lock touches it. Its owner may then start it again at once, so
 * ending the completion must be that thread's last access.
 */
final class MessageRequest extends Transfer {
  final boolean blocking;
  final Completion<Transfer> completion;
  final BufferCursor sendCursor = new BufferCursor(send);
  final BufferCursor receiveCursor = new BufferCursor(receive);

  /**
   * Whether it is a blocking call of a rank that makes no other call meanwhile, so that the rank
   * can post no receive until it ends.
   */
  boolean blocksRank;

  /** The receive that this request is to withdraw. It then neither sends nor receives itself. */
  @Nullable MessageRequest cancels;

  /** Whether it has failed without the communicator, so that no queue refers to it. */
  boolean withdrawn;

  /** Whether it is part of {@code PreparedCalls}, and is matched by {@link #preparedTag}. */
  boolean prepared;

  long preparedTag;

  /** What reports call it, if it is only a part of what the program asked for. */
  @Nullable String description;

  // Whether each direction is unfinished, and whether a message has been found for the receive.
  boolean sending;
  boolean receiving;
  boolean matched;

  /** The id in the send's RTS until the peer answers it, and otherwise 0. */
  long sendId;

  /** The id in the RTS that the receive has matched. */
  long receiveId;

  /** The native library that carried its data, if the transport did not. */
  @Nullable String carrier;

  // For MessageStalls: the traffic with its peer at the last check, since when that has not
  // changed, and how much of that time the program has spent waiting for it.
  long seenTraffic;
  long quietSinceNanos;
  long awaitedNanos;
  boolean linkLooksBroken;

  // Its neighbours in ActiveRequests.
  @Nullable MessageRequest previous;
  @Nullable MessageRequest next;

  // Its place in a queue of receives: first in Matching, and after a CTS in its PeerEndpoint.
  @Nullable MessageRequest nextReceive;
  long postedSequence;

  /** Is 1 while a call uses the request. Null if the request is not reused. */
  private final @Nullable AtomicInteger inUse;

  MessageRequest(boolean blocking, Completion<Transfer> completion, @Nullable AtomicInteger inUse) {
    this.blocking = blocking;
    this.completion = completion;
    this.inUse = inUse;
  }

  /** Sets the state in which a transfer starts. */
  void begin() {
    sending = send.present;
    receiving = receive.present;
    matched = false;
    withdrawn = false;
    carrier = null;
    seenTraffic = -1;
  }

  @Override
  public void recycle() {
    // After a failure, the message engine's queues may still refer to it.
    if (inUse != null && (!completion.hasFailed() || withdrawn)) {
      clear();
      inUse.setRelease(0);
    }
  }

  /** Returns whether its receive takes a message with this envelope. */
  boolean selects(int sender, long sentTag) {
    return ((sentTag ^ receive.tag) & tagMask) == 0
        && (receive.peer == sender || receive.peer == Engine.ANY_SOURCE);
  }

  /** Records which message its receive has matched. */
  void setEnvelope(int sender, MessageHeader header) {
    matched = true;
    source = sender;
    tag = prepared ? receive.tag : header.tag();
    count = header.count();
  }

  /** Returns the length of the matched message, which a truncating receive may lack room for. */
  long messageBytes() {
    return count * receive.type.byteSize();
  }

  /** Returns whether the timeout applies to what it now waits for. */
  boolean isTimed() {
    return hasDeadline || matched;
  }

  /** Returns whether the peer has yet to make the matching call. */
  boolean awaitsMatch() {
    return receiving ? !matched : sendId != 0;
  }

  /** Returns the rank that it now waits for, or {@code ANY_SOURCE}. */
  int awaitedPeer() {
    return !receiving ? send.peer : matched ? source : receive.peer;
  }

  void fail(Throwable cause) {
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
    if (description != null) {
      return description;
    }
    String kind = prepared ? "prepared " : synchronous ? "synchronous " : "";
    if (!receiving) {
      return "%ssend of %d %s to rank %d with tag %d"
          .formatted(kind, send.count, send.type, send.peer, send.tag);
    }
    return kind
        + (isProbe() ? "probe " : "receive ")
        + describe(receive.peer, receive.tag, tagMask);
  }
}
