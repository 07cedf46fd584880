package io.ccl.runtime.p2p;

import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.internal.Buffer;
import io.ccl.internal.Messages.Delivery;
import io.ccl.internal.Messages.Fit;
import io.ccl.internal.Messages.Receive;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.p2p.Matching.UnexpectedMessage;
import io.ccl.runtime.p2p.MessageReader.Payload;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The message protocol with one peer, who may be this rank. */
final class PeerEndpoint implements MessageReader.Reader {
  /** What all of a rank's correspondents share. */
  record Owner(
      int rank,
      long credit,
      RankMemory memory,
      DeviceKernels bytes,
      Matching matching,
      @Nullable DirectTransfers direct,
      Consumer<MessageRequest> onReceived) {}

  final int peer;
  final SendQueue outbox;
  final MessageReader inbox;

  /** Bytes moved either way, which tells a slow peer from a stalled one. */
  long traffic;

  private final Owner owner;
  private final Map<Long, Payload> accepted = new HashMap<>();
  private long creditOwed;
  private boolean declining;
  private long lastStuckId;

  PeerEndpoint(int peer, Owner owner, SendQueue.Wire wire, Consumer<MessageRequest> onTaken) {
    this.peer = peer;
    this.owner = owner;
    // The extra half covers credit that the peer has earned and not yet sent back.
    this.outbox = new SendQueue(wire, owner.bytes, owner.credit + owner.credit / 2, onTaken);
    this.inbox = new MessageReader(this, owner.bytes);
  }

  @Override
  public @Nullable Payload read(MessageHeader frame) {
    switch (frame.kind()) {
      case EAGER -> {
        return readEager(frame);
      }
      case DATA -> {
        if (owner.direct != null) {
          owner.direct.readAnswer(this, frame);
        }
        Payload payload = accepted.remove(frame.id());
        if (payload == null) {
          throw new IllegalStateException("rank " + peer + " sent a message that was not accepted");
        }
        return payload;
      }
      case RTS, DIRECT_OFFER -> arrived(new UnexpectedMessage(peer, frame, null, 0));
      case CTS -> outbox.accepted(frame.id());
      case CREDIT -> outbox.addCredit(frame.count());
      case DECLINE -> readDecline(frame);
      case STUCK -> readStuck(frame);
      case ASK -> direct().readAsk(this, frame.id());
      case GO, LATER -> direct().readAnswer(this, frame);
      case RECEIPT -> direct().readReceipt();
    }
    return null;
  }

  private DirectTransfers direct() {
    if (owner.direct == null) {
      throw new IllegalStateException("rank " + peer + " has a library that this rank lacks");
    }
    return owner.direct;
  }

  /** Queues a send, and returns whether it was copied, so that its buffers are free. */
  boolean send(MessageRequest request) {
    return outbox.post(
        request,
        owner.direct != null
            && peer != owner.rank
            && DirectTransfers.suits(request, request.sendData()));
  }

  /** Drops an accepted message whose data came another way. */
  void forget(long id) {
    accepted.remove(id);
  }

  private Payload readEager(MessageHeader frame) {
    if (frame.count() > MessageHeader.MAX_EAGER_BYTES) {
      throw new IllegalStateException("rank " + peer + " sent a long message unasked");
    }
    MessageRequest request = owner.matching.takeReceive(peer, frame.tag());
    if (request != null) {
      repay(frame);
      return match(request, frame);
    }
    byte[] room = new byte[(int) bytes(frame)];
    return MessageReader.into(room, () -> arrived(new UnexpectedMessage(peer, frame, room, 0)));
  }

  private void arrived(UnexpectedMessage arrival) {
    MessageRequest request = owner.matching.takeReceive(peer, arrival.frame().tag());
    if (request != null) {
      deliver(arrival, request);
    } else if (declining && arrival.data() == null) {
      decline(arrival);
    } else {
      owner.matching.keep(arrival);
    }
  }

  /** Gives a message from this peer to the receive that it matches. */
  void deliver(UnexpectedMessage arrival, MessageRequest request) {
    Payload payload = match(request, arrival.frame());
    byte[] held = arrival.data();
    if (held == null) {
      MessageHeader offer = arrival.frame();
      accepted.put(offer.id(), payload);
      if (offer.kind() == MessageHeader.Kind.DIRECT_OFFER
          && DirectTransfers.suits(request, payload.target())) {
        direct().receive(this, offer.id(), request, payload);
      } else {
        outbox.post(MessageHeader.control(MessageHeader.Kind.CTS, 0, offer.id()));
      }
    } else {
      HostMemory source = HostMemory.of(MemorySegment.ofArray(held));
      payload.target().fillFrom(source, arrival.offset(), bytes(arrival.frame()), owner.bytes);
      repay(arrival.frame());
      payload.onArrival().run();
    }
  }

  private Payload match(MessageRequest request, MessageHeader frame) {
    Receive receive = request.receive();
    long room = BufferCursor.count(receive.parts());
    boolean fits =
        switch (receive.fit()) {
          case EXACT -> frame.count() == room;
          case UP_TO -> frame.count() <= room;
          case ALLOCATE -> true;
        };
    if (!fits || type(frame) != receive.type()) {
      String expected =
          receive.fit() == Fit.ALLOCATE
              ? ""
              : (receive.fit() == Fit.UP_TO ? "up to " : "") + room + " ";
      throw new MismatchException(
          "message with tag %d: rank %d sent %d %s but rank %d receives %s%s"
              .formatted(
                  frame.tag(),
                  peer,
                  frame.count(),
                  type(frame),
                  owner.rank,
                  expected,
                  receive.type()));
    }
    Buffer<?> allocated =
        receive.fit() == Fit.ALLOCATE ? owner.memory.allocate(receive.type(), frame.count()) : null;
    request.matched = true;
    request.delivery = new Delivery(peer, frame.tag(), frame.count(), allocated);
    request.completion.counters().algorithm =
        frame.kind() == MessageHeader.Kind.EAGER ? "eager" : "rendezvous";
    return new Payload(
        new BufferCursor(allocated == null ? receive.parts() : List.of(allocated), bytes(frame)),
        () -> owner.onReceived.accept(request));
  }

  private void repay(MessageHeader eager) {
    creditOwed += MessageHeader.creditCost(bytes(eager));
    if (creditOwed >= owner.credit / 2) {
      outbox.post(MessageHeader.control(MessageHeader.Kind.CREDIT, creditOwed, 0));
      creditOwed = 0;
    }
  }

  /** Declines this peer's offers from now on, since this rank is closing. */
  void startDeclining() {
    declining = true;
  }

  void decline(UnexpectedMessage offer) {
    outbox.post(MessageHeader.control(MessageHeader.Kind.DECLINE, 0, offer.frame().id()));
  }

  private void readDecline(MessageHeader frame) {
    MessageRequest request = outbox.offer(frame.id());
    if (request != null) {
      throw new MismatchException(
          "rank %d closed without receiving rank %d's message of %d %s with tag %d"
              .formatted(
                  peer,
                  owner.rank,
                  request.sendCount(),
                  request.send().type(),
                  request.send().tag()));
    }
  }

  /**
   * Looks for a deadlock between a stalled blocking call of this rank and a blocking send of the
   * peer. Neither rank can post the receive that the other needs.
   */
  void checkDeadlock(MessageRequest blocked) {
    boolean unmatchedReceive = blocked.receiving && !blocked.matched;
    if (unmatchedReceive && peer == owner.rank && outbox.isEmpty()) {
      throw new MismatchException(
          "rank "
              + peer
              + " is blocked in a "
              + blocked.describe()
              + ", which is itself, and has sent no such message");
    }
    for (UnexpectedMessage offer : owner.matching.blockingOffers()) {
      if (offer.source() == peer) {
        if (unmatchedReceive) {
          // All that the peer sent before its offer has been tried.
          throw deadlock(blocked, offer.frame());
        } else if (blocked.offerId != 0 && blocked.offerId != lastStuckId) {
          lastStuckId = blocked.offerId;
          // The peer may have a receive pending for it: only the peer can tell.
          outbox.post(
              MessageHeader.control(MessageHeader.Kind.STUCK, blocked.offerId, offer.frame().id()));
        }
      }
    }
  }

  private void readStuck(MessageHeader frame) {
    MessageRequest blocked = outbox.offer(frame.id());
    for (UnexpectedMessage offer : owner.matching.blockingOffers()) {
      if (blocked != null && offer.source() == peer && offer.frame().id() == frame.count()) {
        throw deadlock(blocked, offer.frame());
      }
    }
  }

  private MismatchException deadlock(MessageRequest own, MessageHeader offer) {
    return new MismatchException(
        ("deadlock: rank %d is blocked in a %s, and rank %d in a send of %d %s with tag %d. A send"
             + " that is too long to buffer, or finds the buffer full, waits for its receive: use"
             + " sendReceive or async(), or receive in the order sent")
            .formatted(owner.rank, own.describe(), peer, offer.count(), type(offer), offer.tag()));
  }

  private static DataType<?> type(MessageHeader frame) {
    return DataType.values().get(frame.typeCode());
  }

  private static long bytes(MessageHeader frame) {
    return Math.multiplyExact(frame.count(), type(frame).byteSize());
  }
}
