package io.ccl.runtime.p2p;

import io.ccl.runtime.p2p.MessageReader.Payload;
import io.ccl.spi.HostMemory;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankDevice;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves long messages from device to device through a backend's own library, once the host has
 * matched them.
 *
 * <p>The library runs one exchange at a time, which holds the device until its peers start theirs.
 * So both ends first promise that the message is in their very next exchange. The receiver promises
 * by ASK, and starts nothing until it is answered. The sender answers at once: GO, LATER if it is
 * busy, or DATA through the host if a collective needs the library. No promise waits for an
 * exchange, so there is no cycle. Only blocking calls take part, since a program could not order
 * background ones against the calls of its other communicators.
 */
final class DirectTransfers {
  private record Inward(PeerEndpoint from, long id, MessageRequest request, Payload payload) {}

  private record Outward(PeerEndpoint to, MessageRequest request) {}

  private final NativeCollectives library;
  private final RankDevice<?> device;
  private final BooleanSupplier isLibraryWanted;
  private final Consumer<MessageRequest> onSent;
  private final Queue<Inward> unasked = new ArrayDeque<>();
  private @Nullable Inward asked;

  // The next exchange, or the one that has started.
  private @Nullable Inward inward;
  private @Nullable Outward outward;
  private boolean started;
  private boolean running;
  private boolean acknowledged;

  DirectTransfers(
      NativeCollectives library,
      RankDevice<?> device,
      BooleanSupplier isLibraryWanted,
      Consumer<MessageRequest> onSent) {
    this.library = library;
    this.device = device;
    this.isLibraryWanted = isLibraryWanted;
    this.onSent = onSent;
  }

  /** Returns whether one end of a message could take part. */
  static boolean suits(MessageRequest request, BufferCursor data) {
    return request.blocking
        && data.remaining() > MessageHeader.MAX_EAGER_BYTES
        && data.run() == data.remaining()
        && !(data.memory() instanceof HostMemory);
  }

  /** Returns whether the library is promised to a peer, or at work. */
  boolean holdsLibrary() {
    return asked != null || inward != null || outward != null;
  }

  /** Takes over a matched offer, in place of an CTS. */
  void receive(PeerEndpoint from, long id, MessageRequest request, Payload payload) {
    unasked.add(new Inward(from, id, request, payload));
    askIfFree();
  }

  void readAsk(PeerEndpoint to, long id) {
    if (started || outward != null) {
      to.outbox.post(MessageHeader.control(MessageHeader.Kind.LATER, 0, id));
    } else if (!holdsLibrary() && isLibraryWanted.getAsBoolean()) {
      to.outbox.accepted(id);
    } else {
      outward = new Outward(to, to.outbox.takeOffer(id));
      to.outbox.post(MessageHeader.control(MessageHeader.Kind.GO, 0, id));
    }
  }

  /** Notes a GO, a LATER or a DATA. The last may answer a plain CTS instead. */
  void readAnswer(PeerEndpoint from, MessageHeader answer) {
    Inward message = asked;
    if (message == null || !message.from.equals(from) || message.id != answer.id()) {
      return;
    }
    asked = null;
    if (answer.kind() == MessageHeader.Kind.GO) {
      inward = message;
    } else if (answer.kind() == MessageHeader.Kind.LATER) {
      unasked.add(message);
    }
  }

  void readReceipt() {
    acknowledged = true;
  }

  /** Starts and ends exchanges. */
  void advance() {
    // The GO leaves first, since staging what is ahead of it might have to wait for the device.
    if (!started
        && asked == null
        && holdsLibrary()
        && (outward == null || outward.to.outbox.isEmpty())) {
      start();
    }
    if (running && library.isDone()) {
      running = false;
      if (inward != null) {
        inward.from.outbox.post(MessageHeader.control(MessageHeader.Kind.RECEIPT, 0, inward.id));
        inward.from.forget(inward.id);
        inward.payload.onArrival().run();
      }
    }
    // A sender that closed before the receipt could take the library's buffers with it.
    if (started && !running && (outward == null || acknowledged)) {
      if (outward != null) {
        onSent.accept(outward.request);
      }
      inward = null;
      outward = null;
      started = false;
      acknowledged = false;
    }
    askIfFree();
  }

  private void askIfFree() {
    while (!holdsLibrary() && !unasked.isEmpty()) {
      Inward message = unasked.remove();
      asked = isLibraryWanted.getAsBoolean() ? null : message;
      message.from.outbox.post(
          MessageHeader.control(
              asked == null ? MessageHeader.Kind.CTS : MessageHeader.Kind.ASK, 0, message.id));
    }
  }

  private void start() {
    device.synchronize();
    if (outward != null) {
      BufferCursor data = outward.request.sendData();
      library.addSend(outward.to.peer, data.memory(), data.offset(), data.remaining());
      outward.request.carrier = library.name();
    }
    if (inward != null) {
      BufferCursor room = inward.payload.target();
      library.addReceive(inward.from.peer, room.memory(), room.offset(), room.remaining());
      inward.request.carrier = library.name();
    }
    library.startExchange();
    started = true;
    running = true;
  }

  /** Forgets everything, once the library is closed. */
  void clear() {
    unasked.clear();
    asked = null;
    inward = null;
    outward = null;
  }
}
