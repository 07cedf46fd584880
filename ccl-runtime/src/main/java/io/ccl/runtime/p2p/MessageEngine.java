package io.ccl.runtime.p2p;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Messages.Delivery;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.LaneSender;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.p2p.Matching.UnexpectedMessage;
import io.ccl.runtime.progress.ClosedArenas;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.MessageProgress;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves a communicator's messages. Any thread posts; everything else belongs to the thread that has
 * the turn.
 */
public final class MessageEngine implements MessageProgress {
  private static final int FRAGMENTS_PER_PUMP = 16;
  private static final int PUMPS_PER_CLOCK_READING = 16;
  private static final int LOOPBACK_BYTES = 64 << 10;

  private final Membership membership;
  private final RankTransport transport;
  private final Lifecycle lifecycle;

  private final LaneSender sender;
  private final Matching matching;
  private final MessageStalls stalls;
  private final @Nullable DirectTransfers direct;
  private final PeerEndpoint.Owner owner;
  private final @Nullable PeerEndpoint[] endpoints;
  private final Queue<MessageRequest> posted = new ConcurrentLinkedQueue<>();
  private final ActiveRequests active = new ActiveRequests();
  private final List<MessageRequest> unflushed = new ArrayList<>();
  private final List<MessageRequest> filled = new ArrayList<>();
  private final FragmentSink firstContact = this::acceptFromPolled;
  private volatile boolean busy;
  private volatile boolean hasPosted;
  private @Nullable RuntimeException stoppedBy;
  private @Nullable HostMemory loopbackStage;

  private boolean backlog;
  private int polled;
  private int pumps;
  private long traffic;
  private boolean lentMemoryClosed;

  /** {@code hasCollective} says whether a collective is running or queued. */
  public MessageEngine(
      Membership membership,
      RankTransport transport,
      @Nullable NativeCollectives natives,
      RankMemory memory,
      Lifecycle lifecycle,
      BooleanSupplier hasCollective) {
    this.membership = membership;
    this.transport = transport;
    this.lifecycle = lifecycle;

    this.sender = new LaneSender(transport, Lane.MESSAGE, memory, membership.size());
    this.matching = new Matching(membership.size());
    this.stalls = new MessageStalls(membership, transport, this::with);
    this.endpoints = new PeerEndpoint[membership.size()];
    // Copies never stage, so this scratch stays empty.
    DeviceKernels bytes =
        DeviceKernels.of(memory.device(DataType.UINT8), null, new ScratchBuffer(memory));
    this.direct =
        natives != null && natives.exchanges()
            ? new DirectTransfers(natives, bytes.device(), hasCollective, unflushed::add)
            : null;
    this.owner =
        new PeerEndpoint.Owner(
            membership.rank(),
            MessageHeader.initialCredit(membership.size()),
            memory,
            bytes,
            matching,
            direct,
            filled::add);
  }

  void post(MessageRequest request) {
    posted.add(request);
    hasPosted = true;
  }

  @Override
  public boolean hasWork() {
    return hasPosted || busy;
  }

  @Override
  public boolean holdsLibrary() {
    return direct != null && direct.holdsLibrary();
  }

  @Override
  public boolean pump() {
    if (stoppedBy == null) {
      try {
        lifecycle.checkAlive();
        return move();
      } catch (Throwable e) {
        lifecycle.fail(e);
        lifecycle.stopTraffic();
      }
    }
    failPosted();
    return false;
  }

  private boolean move() {
    long before = traffic;
    admitPosted();
    if (direct != null) {
      direct.advance();
      finishFilled();
    }
    backlog = false;
    for (int peer = 0; peer < endpoints.length; peer++) {
      push(peer);
      if (peer != membership.rank()) {
        pull(peer);
      }
      backlog |= push(peer);
    }
    boolean flushed = transport.flush(Lane.MESSAGE);
    if (!unflushed.isEmpty()) {
      finishSends(flushed);
    }
    if (!active.isEmpty() && ++pumps % PUMPS_PER_CLOCK_READING == 0) {
      stalls.check(active, traffic, !lifecycle.isOpen());
      lifecycle.checkAlive();
    }
    boolean stillBusy = backlog || !flushed || !active.isEmpty();
    if (busy != stillBusy) {
      busy = stillBusy;
    }
    return traffic != before;
  }

  private void finishSends(boolean allFlushed) {
    int kept = 0;
    for (int i = 0; i < unflushed.size(); i++) {
      MessageRequest request = unflushed.get(i);
      int peer = request.send().destination();
      if (allFlushed || peer == membership.rank() || transport.flush(Lane.MESSAGE, peer)) {
        sent(request);
      } else {
        unflushed.set(kept++, request);
      }
    }
    while (unflushed.size() > kept) {
      unflushed.removeLast();
    }
  }

  private void admitPosted() {
    if (!hasPosted) {
      return;
    }
    busy = true;
    hasPosted = false;
    for (MessageRequest request = posted.poll(); request != null; request = posted.poll()) {
      traffic++;
      active.add(request);
      if (!lifecycle.isOpen()) {
        // It raced with close, which would otherwise wait for it.
        IllegalStateException refusal = lifecycle.closedException();
        active.remove(request);
        request.fail(refusal);
        continue;
      }
      if (request.sending) {
        admitSend(request);
      }
      UnexpectedMessage arrival = request.receiving ? matching.post(request) : null;
      if (arrival != null) {
        with(arrival.source()).deliver(arrival, request);
        finishFilled();
      }
    }
  }

  private void admitSend(MessageRequest request) {
    int peer = request.send().destination();
    if (with(peer).outbox.lacksCreditFor(request) && peer != membership.rank()) {
      pull(peer);
    }
    if (with(peer).send(request)) {
      // A caller that sees its send complete may exit, so the transport gets it first if it will.
      push(peer);
      sent(request);
    }
  }

  /** Returns whether something is left to send. What is owed to a rank that has left is not. */
  private boolean push(int peer) {
    PeerEndpoint endpoint = endpoints[peer];
    if (endpoint == null || endpoint.outbox.isEmpty()) {
      return false;
    }
    count(endpoint, endpoint.outbox.push());
    finishFilled();
    return !endpoint.outbox.isEmpty() && !membership.hasLeft(peer);
  }

  private void pull(int peer) {
    polled = peer;
    for (int i = 0; i < FRAGMENTS_PER_PUMP; i++) {
      long moved;
      try {
        moved = transport.tryReceive(Lane.MESSAGE, peer, firstContact);
      } catch (IllegalStateException e) {
        throw lentMemoryClosed ? ClosedArenas.blame(membership, peer) : e;
      }
      if (moved == 0) {
        // The sink may have read bytes that their owner took back meanwhile.
        filled.clear();
        return;
      }
      count(with(peer), moved);
      finishFilled();
    }
  }

  private long acceptFromPolled(long stamp, HostMemory memory, long offset, long bytes) {
    try {
      return with(polled).inbox.accept(stamp, memory, offset, bytes);
    } catch (IllegalStateException e) {
      lentMemoryClosed = ClosedArenas.isClosed(memory);
      throw e;
    }
  }

  private void count(PeerEndpoint endpoint, long bytes) {
    endpoint.traffic += bytes;
    traffic += bytes;
  }

  private PeerEndpoint with(int peer) {
    PeerEndpoint endpoint = endpoints[peer];
    if (endpoint == null) {
      SendQueue.Wire wire =
          peer == membership.rank()
              ? this::loopBack
              : (source, offset, bytes) ->
                  sender.trySend(peer, MessageHeader.STAMP, source, offset, bytes);
      endpoint = new PeerEndpoint(peer, owner, wire, unflushed::add);
      endpoints[peer] = endpoint;
      if (!lifecycle.isOpen()) {
        endpoint.startDeclining();
      }
    }
    return endpoint;
  }

  private long loopBack(DeviceMemory source, long offset, long bytes) {
    MessageReader inbox = with(membership.rank()).inbox;
    if (source instanceof HostMemory host) {
      return inbox.accept(MessageHeader.STAMP, host, offset, bytes);
    }
    if (loopbackStage == null) {
      loopbackStage = HostMemory.of(MemorySegment.ofArray(new byte[LOOPBACK_BYTES]));
    }
    long length = Math.min(bytes, LOOPBACK_BYTES);
    owner.bytes().copy(loopbackStage, 0, source, offset, length);
    return inbox.accept(MessageHeader.STAMP, loopbackStage, 0, length);
  }

  private void sent(MessageRequest request) {
    request.sending = false;
    request.completion.counters().bytesSent = request.sendBytes();
    finishIfDone(request);
  }

  private void finishFilled() {
    if (!filled.isEmpty()) {
      owner.bytes().device().synchronize();
      for (MessageRequest request : filled) {
        request.receiving = false;
        finishIfDone(request);
      }
      filled.clear();
    }
  }

  private void finishIfDone(MessageRequest request) {
    if (request.sending || request.receiving) {
      return;
    }
    traffic++;
    CallCounters counters = request.completion.counters();
    counters.transport = request.carrier == null ? transport.name() : request.carrier;
    counters.steps = 1;
    Delivery delivery = request.delivery;
    if (delivery == null) {
      delivery = new Delivery(membership.rank(), request.send().tag(), request.sendCount(), null);
    } else {
      counters.bytesReceived = delivery.count() * request.receive().type().byteSize();
    }
    active.remove(request);
    request.completion.complete(delivery);
  }

  /** Gives up what can no longer be matched, so that pumping comes to an end. */
  public void beginClosing() {
    for (MessageRequest request : matching.takeReceives()) {
      if (request.sending) {
        lifecycle.abort("it closed the communicator during a sendReceive");
      } else {
        CclException unmatched =
            new CclException(
                "the communicator was closed before a message came for the " + request.describe());
        active.remove(request);
        request.fail(unmatched);
      }
    }
    for (PeerEndpoint endpoint : endpoints) {
      if (endpoint != null) {
        endpoint.startDeclining();
      }
    }
    matching.offers().forEach(offer -> with(offer.source()).decline(offer));
  }

  /** Returns whether a caller's transfer is unfinished. */
  public boolean hasRequests() {
    return hasPosted || !active.isEmpty();
  }

  /** Returns whether frames still wait for the transport to take them. */
  public boolean hasBacklog() {
    return backlog;
  }

  /**
   * Fails all transfers, present and future, without allocating. The transport is closed by now.
   */
  public void stop(RuntimeException cause) {
    if (stoppedBy == null) {
      stoppedBy = cause;
      busy = false;
      matching.clear();
      if (direct != null) {
        direct.clear();
      }
      active.failAll(cause);
    }
    failPosted();
  }

  /** Frees staging memory, once it is stopped. */
  public void free() {
    sender.free();
  }

  private void failPosted() {
    hasPosted = false;
    for (MessageRequest request = posted.poll();
        request != null && stoppedBy != null;
        request = posted.poll()) {
      request.fail(stoppedBy);
    }
  }
}
