package io.ccl.runtime.p2p;

import io.ccl.runtime.p2p.MessageHeader.Kind;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.spi.HostMemory;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankDevice;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Moves long messages from device to device through a backend's own library, once the host has
 * matched them.
 *
 * <p>The library runs one exchange at a time, which holds the device until its peers start theirs.
 * So both ends first promise that the message is in their very next exchange. The receiver promises
 * by ASK, and starts nothing until it is answered. The sender answers at once: GO, LATER if it is
 * busy, or DATA through the host if a collective needs the library. No promise waits for an
 * exchange, so there is no cycle. {@link LibraryAccess} keeps exchanges apart from the calls of the
 * rank's other communicators.
 */
final class DirectTransfers {
  private record Incoming(PeerEndpoint from, long id, MessageRequest request) {}

  private record Outgoing(PeerEndpoint to, MessageRequest request) {}

  private final NativeCollectives library;
  private final RankDevice<?> device;
  private final LibraryAccess access;

  private final Queue<Incoming> unasked = new ArrayDeque<>();
  private @Nullable Incoming asked;

  // The next exchange, or the one that has started.
  private @Nullable Incoming incoming;
  private @Nullable Outgoing outgoing;
  private boolean started;
  private boolean running;
  private boolean acknowledged;

  DirectTransfers(NativeCollectives library, RankDevice<?> device, LibraryAccess access) {
    this.library = library;
    this.device = device;
    this.access = access;
  }

  /** Returns whether this rank's end of a message allows a direct transfer. */
  static boolean suits(BufferCursor data) {
    return data.remaining() > MessageHeader.MAX_EAGER_BYTES
        && data.contiguous() == data.remaining()
        && !(data.memory() instanceof HostMemory);
  }

  /** Returns whether the library is promised to a peer, or is running an exchange. */
  boolean holdsLibrary() {
    return asked != null || incoming != null || outgoing != null;
  }

  /** Takes over a receive that has matched a DIRECT_RTS, and answers in place of a CTS. */
  void receive(PeerEndpoint from, MessageRequest request) {
    unasked.add(new Incoming(from, request.receiveId, request));
    askIfFree();
  }

  void onAsk(PeerEndpoint to, long id) {
    if (started || outgoing != null) {
      to.sendQueue.post(Kind.LATER, 0, id);
    } else if (!holdsLibrary() && !access.tryHold()) {
      to.sendQueue.postData(id);
    } else {
      outgoing = new Outgoing(to, to.sendQueue.awaitingCts.remove(id));
      to.sendQueue.post(Kind.GO, 0, id);
    }
  }

  /** Handles a GO, a LATER or a DATA. A DATA may answer a plain CTS, and is then ignored. */
  void onAnswer(PeerEndpoint from, MessageHeader answer) {
    Incoming message = asked;
    if (message == null || !message.from.equals(from) || message.id != answer.id()) {
      return;
    }
    asked = null;
    if (answer.kind() == Kind.GO) {
      incoming = message;
    } else if (answer.kind() == Kind.LATER) {
      unasked.add(message);
    }
    releaseIfIdle();
  }

  void onReceipt() {
    acknowledged = true;
  }

  /** Starts and ends exchanges. */
  void advance() {
    // The GO leaves first, since staging what is ahead of it might have to wait for the device.
    if (!started
        && asked == null
        && holdsLibrary()
        && (outgoing == null || outgoing.to.sendQueue.isEmpty())) {
      start();
    }
    if (running && library.isDone()) {
      running = false;
      if (incoming != null) {
        incoming.from.sendQueue.post(Kind.RECEIPT, 0, incoming.id);
        incoming.from.takeAwaitingData(incoming.id);
        incoming.from.onFilled(incoming.request);
      }
    }
    // A sender that closed before the receipt could take the library's buffers with it.
    if (started && !running && (outgoing == null || acknowledged)) {
      if (outgoing != null) {
        outgoing.to.taken(outgoing.request);
      }
      incoming = null;
      outgoing = null;
      started = false;
      acknowledged = false;
      releaseIfIdle();
    }
    askIfFree();
  }

  private void releaseIfIdle() {
    if (!holdsLibrary()) {
      access.release();
    }
  }

  private void askIfFree() {
    while (!holdsLibrary() && !unasked.isEmpty()) {
      Incoming message = unasked.remove();
      asked = access.tryHold() ? message : null;
      message.from.sendQueue.post(asked == null ? Kind.CTS : Kind.ASK, 0, message.id);
    }
  }

  private void start() {
    device.synchronize();
    if (outgoing != null) {
      BufferCursor data = outgoing.request.sendCursor;
      library.addSend(outgoing.to.peer, data.memory(), data.offset(), data.remaining());
      outgoing.request.carrier = library.name();
    }
    if (incoming != null) {
      BufferCursor room = incoming.request.receiveCursor;
      library.addReceive(incoming.from.peer, room.memory(), room.offset(), room.remaining());
      incoming.request.carrier = library.name();
    }
    library.startExchange();
    started = true;
    running = true;
  }

  /** Forgets everything, once the library is closed. */
  void clear() {
    unasked.clear();
    asked = null;
    incoming = null;
    outgoing = null;
    access.release();
  }
}
