package io.ccl.runtime.p2p;

import io.ccl.MismatchException;
import io.ccl.internal.Buffer;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Transfer.Fit;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.p2p.MessageHeader.Kind;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The eager and rendezvous protocols with one peer, who may be this rank. */
final class PeerEndpoint implements SendQueue.Channel {
  /**
   * What all of a communicator's endpoints share.
   *
   * @param credit what each rank starts with towards each other
   * @param filled the receives whose data has been copied, for the engine to complete
   * @param taken the sends whose data the transport has taken, for the engine to complete
   */
  record Shared(
      int rank,
      long credit,
      RankMemory memory,
      DeviceKernels bytes,
      Matching matching,
      @Nullable DirectTransfers direct,
      List<MessageRequest> filled,
      List<MessageRequest> taken) {}

  /** Below this, a copy costs less than sending the header and the data separately. */
  private static final long LEAST_UNCOPIED_BYTES = 4 << 10;

  final int peer;
  final SendQueue sendQueue;
  final MessageReader reader;

  /** Bytes moved either way, which tells a slow peer from a stalled one. */
  long traffic;

  /** The unfinished sends to the peer and receives from it. */
  int requests;

  /** Whether it is in {@link Endpoints}' list of those to poll. */
  boolean polled;

  private final Endpoints endpoints;
  private final Shared shared;
  // The receives that have answered an RTS, oldest first, and wait for its data.
  private @Nullable MessageRequest firstAwaitingData;
  private @Nullable MessageRequest lastAwaitingData;
  private long creditOwed;
  private long lastStuckId;

  PeerEndpoint(int peer, Endpoints endpoints, Shared shared) {
    this.peer = peer;
    this.endpoints = endpoints;
    this.shared = shared;
    // The extra half covers credit that the peer has earned and not yet sent back.
    this.sendQueue =
        new SendQueue(this, peer == shared.rank, shared.bytes, shared.credit + shared.credit / 2);
    this.reader = new MessageReader(this, shared.bytes);
  }

  @Override
  public long trySend(DeviceMemory source, long offset, long bytes) {
    return endpoints.trySend(this, source, offset, bytes);
  }

  @Override
  public void queued() {
    endpoints.startPolling(this);
  }

  @Override
  public void taken(MessageRequest request) {
    shared.taken.add(request);
  }

  /** Starts a send, and returns whether it was copied, so that its buffers are free already. */
  boolean send(MessageRequest request) {
    long length = request.send.bytes();
    boolean eager =
        !request.synchronous
            && length <= MessageHeader.MAX_EAGER_BYTES
            && sendQueue.hasCreditFor(length);
    request.sendCursor.start(length);
    request.completion.counters().nameAlgorithm(eager ? "eager" : "rendezvous");
    if (eager && request.prepared && length >= LEAST_UNCOPIED_BYTES && peer != shared.rank) {
      // A prepared step keeps its buffers until its end, so the send need not copy them.
      sendQueue.postEager(request, length);
      return false;
    }
    if (eager) {
      sendQueue.sendEager(request, length);
    } else {
      boolean direct =
          shared.direct != null && peer != shared.rank && DirectTransfers.suits(request.sendCursor);
      sendQueue.postRts(direct ? Kind.DIRECT_RTS : Kind.RTS, request);
    }
    return eager;
  }

  /** Handles a frame from the peer. The header is valid only during this call. */
  void onFrame(MessageHeader frame) {
    if (frame.kind() == Kind.EAGER) {
      onEager(frame);
    } else {
      onControl(frame);
    }
  }

  private void onControl(MessageHeader frame) {
    switch (frame.kind()) {
      case DATA -> {
        if (shared.direct != null) {
          shared.direct.onAnswer(this, frame);
        }
        reader.readPayloadInto(takeAwaitingData(frame.id()));
      }
      case CTS -> sendQueue.postData(frame.id());
      case CREDIT -> sendQueue.addCredit(frame.count());
      case DECLINE -> onDecline(frame);
      case STUCK -> onStuck(frame);
      case ASK -> direct().onAsk(this, frame.id());
      case GO, LATER -> direct().onAnswer(this, frame);
      case RECEIPT -> direct().onReceipt();
      case EAGER, RTS, DIRECT_RTS -> onUnexpected(shared.matching.newUnexpected(peer, frame));
    }
  }

  private DirectTransfers direct() {
    if (shared.direct == null) {
      throw new IllegalStateException("rank " + peer + " has a library that this rank lacks");
    }
    return shared.direct;
  }

  private void onEager(MessageHeader frame) {
    if (frame.count() > MessageHeader.MAX_EAGER_BYTES) {
      throw new IllegalStateException("rank " + peer + " sent a long message unasked");
    }
    MessageRequest request = shared.matching.takeReceive(peer, frame);
    if (request == null) {
      reader.readPayloadInto(shared.matching.newUnexpected(peer, frame));
    } else {
      match(request, frame);
      returnCredit(request.messageBytes());
      reader.readPayloadInto(request);
    }
  }

  /** Copies the payload of an eager message that {@link ShortMessages} has matched. */
  void receiveShort(Buffer<?> room, HostMemory payload, long offset, long bytes) {
    if (bytes > 0) {
      shared.bytes.copy(room.memory(), room.offset(), payload, offset, bytes);
    }
    returnCredit(bytes);
  }

  void onFilled(MessageRequest request) {
    shared.filled.add(request);
  }

  /** Handles an RTS, or an eager message that had no receive when its header arrived. */
  void onUnexpected(UnexpectedMessages message) {
    MessageRequest request = shared.matching.takeReceive(peer, message.header);
    if (request != null) {
      deliver(message, request);
    } else if (endpoints.isClosing() && !message.isEager()) {
      decline(message);
    } else {
      shared.matching.keep(message);
      shared.matching.answerProbes(shared.filled);
    }
  }

  /** Gives the oldest of these messages to the receive that it matches. */
  void deliver(UnexpectedMessages message, MessageRequest request) {
    match(request, message.header);
    if (message.isEager()) {
      copyPayload(message, request.receiveCursor);
      returnCredit(message.bytesEach);
      onFilled(request);
    } else {
      awaitData(request, message.header.id());
      if (message.header.kind() == Kind.DIRECT_RTS
          && request.count <= request.receive.count
          && DirectTransfers.suits(request.receiveCursor)) {
        direct().receive(this, request);
      } else {
        sendQueue.post(Kind.CTS, 0, request.receiveId);
      }
    }
    shared.matching.consumed(message);
  }

  private void copyPayload(UnexpectedMessages message, BufferCursor target) {
    int from = message.taken * message.bytesEach;
    if (target.remaining() > 0
        && target.contiguous() == target.remaining()
        && target.memory() instanceof HostMemory host) {
      MemorySegment.copy(
          message.data,
          from,
          host.segment(),
          ValueLayout.JAVA_BYTE,
          target.offset(),
          (int) target.remaining());
    } else if (target.remaining() > 0) {
      HostMemory source = HostMemory.of(MemorySegment.ofArray(message.data));
      target.fillFrom(source, from, target.remaining(), shared.bytes);
    }
  }

  /** Checks that a message fits its receive, and makes the receive ready for the payload. */
  private void match(MessageRequest request, MessageHeader frame) {
    MessageBuffers room = request.receive;
    long count = frame.count();
    boolean fits =
        request.fit == Fit.EXACT
            ? count == room.count
            : request.fit != Fit.UP_TO || count <= room.count;
    if (!fits || frame.type() != room.type) {
      throw mismatch(request, frame);
    }
    if (request.fit == Fit.ALLOCATE) {
      request.allocated = shared.memory.allocate(room.type, count);
      room.add(request.allocated);
    }
    request.setEnvelope(peer, frame);
    request.receiveCursor.start(Math.min(frame.payloadBytes(), room.bytes()));
    request
        .completion
        .counters()
        .nameAlgorithm(frame.kind() == Kind.EAGER ? "eager" : "rendezvous");
  }

  private MismatchException mismatch(MessageRequest request, MessageHeader frame) {
    MessageBuffers room = request.receive;
    String length =
        request.fit == Fit.ALLOCATE || request.fit == Fit.TRUNCATE
            ? ""
            : (request.fit == Fit.UP_TO ? "up to " : "") + room.count + " ";
    return new MismatchException(
        "message with tag %d: rank %d sent %d %s but rank %d receives %s%s"
            .formatted(
                request.prepared ? room.tag : frame.tag(),
                peer,
                frame.count(),
                frame.type(),
                shared.rank,
                length,
                room.type));
  }

  private void awaitData(MessageRequest request, long id) {
    request.receiveId = id;
    request.nextReceive = null;
    if (lastAwaitingData == null) {
      firstAwaitingData = request;
    } else {
      lastAwaitingData.nextReceive = request;
    }
    lastAwaitingData = request;
  }

  /** Data comes in the order of the CTS frames, so only a direct transfer is not the first. */
  MessageRequest takeAwaitingData(long id) {
    MessageRequest before = null;
    MessageRequest request = firstAwaitingData;
    while (request != null && request.receiveId != id) {
      before = request;
      request = request.nextReceive;
    }
    if (request == null) {
      throw new IllegalStateException("rank " + peer + " sent a message's data without a CTS");
    }
    if (before == null) {
      firstAwaitingData = request.nextReceive;
    } else {
      before.nextReceive = request.nextReceive;
    }
    if (request.nextReceive == null) {
      lastAwaitingData = before;
    }
    return request;
  }

  private void returnCredit(long eagerBytes) {
    creditOwed += MessageHeader.creditCost(eagerBytes);
    if (creditOwed >= shared.credit / 2) {
      sendQueue.post(Kind.CREDIT, creditOwed, 0);
      creditOwed = 0;
    }
  }

  /** Tells the peer that its RTS will get no receive, because this rank is closing. */
  void decline(UnexpectedMessages rts) {
    sendQueue.post(Kind.DECLINE, 0, rts.header.id());
  }

  private void onDecline(MessageHeader frame) {
    MessageRequest request = sendQueue.awaitingCts.get(frame.id());
    if (request != null) {
      MessageBuffers send = request.send;
      throw new MismatchException(
          "rank %d closed without receiving rank %d's message of %d %s with tag %d"
              .formatted(peer, shared.rank, send.count, send.type, send.tag));
    }
  }

  /**
   * Looks for a deadlock between a stalled blocking call of this rank and a blocking send of the
   * peer, in which neither rank can post the receive that the other needs.
   */
  void checkDeadlock(MessageRequest blocked) {
    boolean unmatchedReceive = blocked.receiving && !blocked.matched;
    if (unmatchedReceive && peer == shared.rank && sendQueue.isEmpty()) {
      throw new MismatchException(
          "rank %d is blocked in a %s, which is itself, and has sent no such message"
              .formatted(peer, blocked.describe()));
    }
    for (UnexpectedMessages rts : shared.matching.blockingRts()) {
      if (rts.source == peer) {
        if (unmatchedReceive) {
          // All that the peer sent before its RTS has arrived, and none of it matched.
          throw deadlock(blocked, rts.header);
        } else if (blocked.sendId != 0 && blocked.sendId != lastStuckId) {
          lastStuckId = blocked.sendId;
          // The peer may have posted a receive for this rank's send, so only the peer can tell.
          sendQueue.post(Kind.STUCK, blocked.sendId, rts.header.id());
        }
      }
    }
  }

  private void onStuck(MessageHeader frame) {
    MessageRequest blocked = sendQueue.awaitingCts.get(frame.id());
    for (UnexpectedMessages rts : shared.matching.blockingRts()) {
      if (blocked != null && rts.source == peer && rts.header.id() == frame.count()) {
        throw deadlock(blocked, rts.header);
      }
    }
  }

  private MismatchException deadlock(MessageRequest own, MessageHeader rts) {
    return new MismatchException(
        ("deadlock: rank %d is blocked in a %s, and rank %d in a send of %d %s with tag %d. A send"
             + " that is synchronous, too long to buffer, or finds the buffer full, waits for its"
             + " receive: use sendReceive or async(), or receive in the order sent. If another"
             + " thread makes the receive, call messages().allowConcurrentCalls() first")
            .formatted(shared.rank, own.describe(), peer, rts.count(), rts.type(), rts.tag()));
  }
}
