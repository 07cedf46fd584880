package io.ccl.runtime.messages;

import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.internal.Buffer;
import io.ccl.internal.Messages.Delivery;
import io.ccl.internal.Messages.Fit;
import io.ccl.internal.Messages.Receive;
import io.ccl.runtime.memory.Kernels;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.messages.Inbox.Payload;
import io.ccl.runtime.messages.Matching.Arrival;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The message protocol with one peer, who may be this rank. */
final class Correspondent implements Inbox.Reader {
  /** What all of a rank's correspondents share. */
  record Office(
      int rank,
      long credit,
      RankMemory memory,
      Kernels bytes,
      Matching matching,
      @Nullable DirectTransfers direct,
      Consumer<Errand> onReceived) {}

  final int peer;
  final Outbox outbox;
  final Inbox inbox;

  /** Bytes moved either way, which tells a slow peer from a stalled one. */
  long traffic;

  private final Office office;
  private final Map<Long, Payload> accepted = new HashMap<>();
  private long creditOwed;
  private boolean declining;
  private long lastStuckId;

  Correspondent(int peer, Office office, Outbox.Wire wire, Consumer<Errand> onTaken) {
    this.peer = peer;
    this.office = office;
    // The extra half covers credit that the peer has earned and not yet sent back.
    this.outbox = new Outbox(wire, office.bytes, office.credit + office.credit / 2, onTaken);
    this.inbox = new Inbox(this, office.bytes);
  }

  @Override
  public @Nullable Payload read(Frame frame) {
    switch (frame.kind()) {
      case EAGER -> {
        return readEager(frame);
      }
      case DATA -> {
        if (office.direct != null) {
          office.direct.readAnswer(this, frame);
        }
        Payload payload = accepted.remove(frame.id());
        if (payload == null) {
          throw new IllegalStateException("rank " + peer + " sent a message that was not accepted");
        }
        return payload;
      }
      case OFFER, DIRECT_OFFER -> arrived(new Arrival(peer, frame, null, 0));
      case ACCEPT -> outbox.accepted(frame.id());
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
    if (office.direct == null) {
      throw new IllegalStateException("rank " + peer + " has a library that this rank lacks");
    }
    return office.direct;
  }

  /** Queues a send, and returns whether it was copied, so that its buffers are free. */
  boolean send(Errand errand) {
    return outbox.post(
        errand,
        office.direct != null
            && peer != office.rank
            && DirectTransfers.suits(errand, errand.sendData()));
  }

  /** Drops an accepted message whose data came another way. */
  void forget(long id) {
    accepted.remove(id);
  }

  private Payload readEager(Frame frame) {
    if (frame.count() > Frame.MAX_EAGER_BYTES) {
      throw new IllegalStateException("rank " + peer + " sent a long message unasked");
    }
    Errand errand = office.matching.takeReceive(peer, frame.tag());
    if (errand != null) {
      repay(frame);
      return match(errand, frame);
    }
    byte[] room = new byte[(int) bytes(frame)];
    return Inbox.into(room, () -> arrived(new Arrival(peer, frame, room, 0)));
  }

  private void arrived(Arrival arrival) {
    Errand errand = office.matching.takeReceive(peer, arrival.frame().tag());
    if (errand != null) {
      deliver(arrival, errand);
    } else if (declining && arrival.data() == null) {
      decline(arrival);
    } else {
      office.matching.keep(arrival);
    }
  }

  /** Gives a message from this peer to the receive that it matches. */
  void deliver(Arrival arrival, Errand errand) {
    Payload payload = match(errand, arrival.frame());
    byte[] held = arrival.data();
    if (held == null) {
      Frame offer = arrival.frame();
      accepted.put(offer.id(), payload);
      if (offer.kind() == Frame.Kind.DIRECT_OFFER
          && DirectTransfers.suits(errand, payload.target())) {
        direct().receive(this, offer.id(), errand, payload);
      } else {
        outbox.post(Frame.control(Frame.Kind.ACCEPT, 0, offer.id()));
      }
    } else {
      HostMemory source = HostMemory.of(MemorySegment.ofArray(held));
      payload.target().fillFrom(source, arrival.offset(), bytes(arrival.frame()), office.bytes);
      repay(arrival.frame());
      payload.onArrival().run();
    }
  }

  private Payload match(Errand errand, Frame frame) {
    Receive receive = errand.receive();
    long room = Cursor.count(receive.parts());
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
                  office.rank,
                  expected,
                  receive.type()));
    }
    Buffer<?> allocated =
        receive.fit() == Fit.ALLOCATE
            ? office.memory.allocate(receive.type(), frame.count())
            : null;
    errand.matched = true;
    errand.delivery = new Delivery(peer, frame.tag(), frame.count(), allocated);
    errand.completion.tally().algorithm = frame.kind() == Frame.Kind.EAGER ? "eager" : "rendezvous";
    return new Payload(
        new Cursor(allocated == null ? receive.parts() : List.of(allocated), bytes(frame)),
        () -> office.onReceived.accept(errand));
  }

  private void repay(Frame eager) {
    creditOwed += Frame.creditCost(bytes(eager));
    if (creditOwed >= office.credit / 2) {
      outbox.post(Frame.control(Frame.Kind.CREDIT, creditOwed, 0));
      creditOwed = 0;
    }
  }

  /** Declines this peer's offers from now on, since this rank is closing. */
  void startDeclining() {
    declining = true;
  }

  void decline(Arrival offer) {
    outbox.post(Frame.control(Frame.Kind.DECLINE, 0, offer.frame().id()));
  }

  private void readDecline(Frame frame) {
    Errand errand = outbox.offer(frame.id());
    if (errand != null) {
      throw new MismatchException(
          "rank %d closed without receiving rank %d's message of %d %s with tag %d"
              .formatted(
                  peer,
                  office.rank,
                  errand.sendCount(),
                  errand.send().type(),
                  errand.send().tag()));
    }
  }

  /**
   * Looks for a deadlock between a stalled blocking call of this rank and a blocking send of the
   * peer. Neither rank can post the receive that the other needs.
   */
  void checkDeadlock(Errand blocked) {
    boolean unmatchedReceive = blocked.receiving && !blocked.matched;
    if (unmatchedReceive && peer == office.rank && outbox.isEmpty()) {
      throw new MismatchException(
          "rank "
              + peer
              + " is blocked in a "
              + blocked.describe()
              + ", which is itself, and has sent no such message");
    }
    for (Arrival offer : office.matching.blockingOffers()) {
      if (offer.source() == peer) {
        if (unmatchedReceive) {
          // All that the peer sent before its offer has been tried.
          throw deadlock(blocked, offer.frame());
        } else if (blocked.offerId != 0 && blocked.offerId != lastStuckId) {
          lastStuckId = blocked.offerId;
          // The peer may have a receive pending for it: only the peer can tell.
          outbox.post(Frame.control(Frame.Kind.STUCK, blocked.offerId, offer.frame().id()));
        }
      }
    }
  }

  private void readStuck(Frame frame) {
    Errand blocked = outbox.offer(frame.id());
    for (Arrival offer : office.matching.blockingOffers()) {
      if (blocked != null && offer.source() == peer && offer.frame().id() == frame.count()) {
        throw deadlock(blocked, offer.frame());
      }
    }
  }

  private MismatchException deadlock(Errand own, Frame offer) {
    return new MismatchException(
        ("deadlock: rank %d is blocked in a %s, and rank %d in a send of %d %s with tag %d. A send"
             + " that is too long to buffer, or finds the buffer full, waits for its receive: use"
             + " sendReceive or async(), or receive in the order sent")
            .formatted(office.rank, own.describe(), peer, offer.count(), type(offer), offer.tag()));
  }

  private static DataType<?> type(Frame frame) {
    return DataType.values().get(frame.typeCode());
  }

  private static long bytes(Frame frame) {
    return Math.multiplyExact(frame.count(), type(frame).byteSize());
  }
}
