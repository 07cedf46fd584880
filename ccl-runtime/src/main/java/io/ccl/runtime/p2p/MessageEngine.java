package io.ccl.runtime.p2p;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Engine;
import io.ccl.internal.Messages;
import io.ccl.internal.Totals;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.MessageProgress;
import io.ccl.spi.Lane;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Starts a communicator's message requests, moves their data, and completes them. Any thread may
 * call {@link #post} and {@link #hasWork}; all other methods need the progress lock.
 */
public final class MessageEngine implements MessageProgress {
  private static final int FRAGMENTS_PER_PUMP = 16;

  /** How often stalls are looked for, and peers that no request waits for are polled too. */
  private static final int PUMPS_PER_CHECK = 16;

  /** How the reusable request waits. It remembers whether spinning is worth while. */
  final Backoff reusableBackoff;

  private final Membership membership;
  private final int rank;
  private final Totals totals;
  private final RankTransport transport;
  private final Lifecycle lifecycle;
  private final RankDevice<?> device;
  private final Matching matching;
  private final Endpoints endpoints;
  private final MessageStalls stalls;
  private final ShortMessages shortMessages;
  private final @Nullable DirectTransfers direct;
  private final Queue<MessageRequest> posted = new ConcurrentLinkedQueue<>();
  private final ActiveRequests active = new ActiveRequests();
  private final List<MessageRequest> unflushed = new ArrayList<>();
  private final List<MessageRequest> filled = new ArrayList<>();
  private volatile boolean busy;
  private volatile boolean hasPosted;
  private @Nullable RuntimeException stoppedBy;
  private boolean backlog;
  private int anySourceRequests;
  private int pumps;

  /** The library and the access to it are null together. */
  public MessageEngine(
      Membership membership,
      RankTransport transport,
      @Nullable NativeCollectives natives,
      RankMemory memory,
      Lifecycle lifecycle,
      @Nullable LibraryAccess access) {
    this.membership = membership;
    this.rank = membership.rank();
    this.totals = membership.totals();
    this.reusableBackoff = lifecycle.newCountedBackoff();
    this.transport = transport;
    this.lifecycle = lifecycle;
    this.device = memory.device(DataType.UINT8);
    this.matching = new Matching(membership.size());
    this.direct =
        natives != null && access != null && natives.exchanges()
            ? new DirectTransfers(natives, device, access)
            : null;
    // Copies never stage, so this scratch stays empty.
    DeviceKernels bytes = DeviceKernels.of(device, null, new ScratchBuffer(memory));
    long credit = MessageHeader.initialCredit(membership.size());
    this.endpoints =
        new Endpoints(
            membership,
            transport,
            lifecycle,
            new PeerEndpoint.Shared(
                rank, credit, memory, bytes, matching, direct, filled, unflushed));
    this.shortMessages = new ShortMessages(transport, endpoints, matching, reusableBackoff);
    this.stalls = new MessageStalls(membership, transport, endpoints);
  }

  /** Leaves a request for the thread that holds the lock, or takes it next, to start. */
  void post(MessageRequest request) {
    posted.add(request);
    hasPosted = true;
  }

  /** Starts a request, and sends what it can. An eager send is complete on return. */
  void start(MessageRequest request) {
    if (stoppedBy != null) {
      request.fail(stoppedBy);
      return;
    }
    boolean admitted = false;
    try {
      lifecycle.checkAlive();
      admitPosted();
      admitted = true;
      admit(request);
      pushAll();
    } catch (Throwable e) {
      if (!admitted) {
        active.add(request);
      }
      fail(e);
    }
  }

  /** Returns whether {@link #runShort} may be tried for a message with this peer. */
  boolean isIdleFor(int peer) {
    return peer != rank && stoppedBy == null && !hasWork() && !lifecycle.hasFailed();
  }

  /**
   * Runs a blocking send or receive through {@link ShortMessages}, and returns its elements, or
   * {@code DECLINED} if it is left to be run as a request.
   */
  long runShort(
      boolean sends, Buffer<?> buffer, boolean exact, int peer, long tag, CallCounters counters) {
    try {
      long count =
          !sends
              ? shortMessages.tryReceive(buffer, exact, peer, tag, counters)
              : shortMessages.trySend(buffer, peer, tag, counters)
                  ? buffer.count()
                  : Messages.DECLINED;
      if (count != Messages.DECLINED) {
        addToTotals(counters);
      }
      pushAll();
      return count;
    } catch (Throwable e) {
      // The request that is run instead then reports the failure.
      fail(e);

      return Messages.DECLINED;
    }
  }

  @Override
  public boolean hasWork() {
    return hasPosted || busy;
  }

  @Override
  public int pumps() {
    return pumps;
  }

  @Override
  public boolean pump() {
    if (stoppedBy == null) {
      try {
        lifecycle.checkAlive();
        return move();
      } catch (Throwable e) {
        fail(e);
      }
    }
    failPosted();
    return false;
  }

  private void fail(Throwable cause) {
    lifecycle.fail(cause);
    lifecycle.stopTraffic();
  }

  private boolean move() {
    long before = endpoints.traffic;
    admitPosted();
    if (direct != null) {
      direct.advance();
      finishFilled();
    }
    boolean checks = ++pumps % PUMPS_PER_CHECK == 0;
    if (checks || anySourceRequests > 0 || active.isEmpty() || !lifecycle.isOpen()) {
      for (int peer = 0; peer < membership.size(); peer++) {
        pull(peer);
      }
    } else {
      for (int i = 0; i < endpoints.polledCount(); i++) {
        pull(endpoints.polled(i).peer);
      }
    }
    pushAll();
    if (checks && !active.isEmpty()) {
      stalls.check(active, !lifecycle.isOpen());
      lifecycle.checkAlive();
    }
    return endpoints.traffic != before;
  }

  /**
   * Reads from a peer, and returns whether there may be more. It stops at a completed receive,
   * since what follows that is often unexpected, and would have to be copied twice.
   */
  private boolean pull(int peer) {
    for (int i = 0; peer != rank && i < FRAGMENTS_PER_PUMP; i++) {
      if (!endpoints.tryReceive(peer, endpoints)) {
        // The reader may have been given bytes that their owner took back meanwhile.
        filled.clear();
        return false;
      }
      if (!filled.isEmpty()) {
        finishFilled();
        return true;
      }
    }
    return peer != rank;
  }

  /** Sends the queued frames, completes the sends that have gone, and updates {@link #busy}. */
  private void pushAll() {
    backlog = false;
    for (int i = endpoints.polledCount() - 1; i >= 0; i--) {
      PeerEndpoint endpoint = endpoints.polled(i);
      if (!endpoint.sendQueue.isEmpty()) {
        endpoint.sendQueue.push();
        finishFilled();
      }
      if (!endpoint.sendQueue.isEmpty()) {
        // Frames for a rank that has left will never be taken, and are not waited for.
        backlog |= !membership.hasLeft(endpoint.peer);
      } else if (endpoint.requests == 0) {
        endpoints.stopPolling(i);
      }
    }
    boolean flushed = transport.flush(Lane.MESSAGE);
    if (!unflushed.isEmpty()) {
      finishSends(flushed);
    }
    boolean stillBusy = backlog || !flushed || !active.isEmpty();
    if (busy != stillBusy) {
      busy = stillBusy;
    }
  }

  private void finishSends(boolean allFlushed) {
    int kept = 0;
    for (int i = 0; i < unflushed.size(); i++) {
      MessageRequest request = unflushed.get(i);
      int peer = request.send.peer;
      if (allFlushed || peer == rank || transport.flush(Lane.MESSAGE, peer)) {
        endpoints.get(peer).requests--;
        finishSend(request);
      } else {
        unflushed.set(kept++, request);
      }
    }
    while (unflushed.size() > kept) {
      unflushed.removeLast();
    }
  }

  private void admitPosted() {
    if (hasPosted) {
      busy = true;
      hasPosted = false;
      for (MessageRequest request = posted.poll(); request != null; request = posted.poll()) {
        endpoints.traffic++;
        admit(request);
      }
    }
  }

  private void admit(MessageRequest request) {
    active.add(request);
    if (!lifecycle.isOpen()) {
      // It raced with close, which would otherwise wait for it.
      IllegalStateException refusal = lifecycle.closedException();
      active.remove(request);
      request.fail(refusal);
      return;
    }
    if (request.cancels != null) {
      cancel(request.cancels);
      completeIfDone(request);
      return;
    }
    boolean sends = request.sending;
    if (request.receiving) {
      admitReceive(request);
    }
    if (sends) {
      admitSend(request);
    }
  }

  private void admitReceive(MessageRequest request) {
    if (request.receive.peer == Engine.ANY_SOURCE) {
      anySourceRequests++;
    } else {
      awaitPeer(endpoints.get(request.receive.peer));
    }
    if (request.isProbe()) {
      admitProbe(request);
      return;
    }
    UnexpectedMessages message =
        request.claim == 0 ? matching.post(request) : matching.takeClaimed(request.claim);
    if (message != null) {
      endpoints.get(message.source).deliver(message, request);
      finishFilled();
    } else if (request.claim != 0) {
      withdraw(request, new IllegalStateException("the claimed message has been received already"));
    }
  }

  private void admitProbe(MessageRequest probe) {
    // A program may make no other call while it polls, so a probe that does not wait reads first.
    for (int peer = 0; !probe.waits && peer < membership.size(); peer++) {
      pull(peer);
    }
    if (matching.probe(probe)) {
      filled.add(probe);
      finishFilled();
    }
  }

  private void cancel(MessageRequest receive) {
    if (matching.withdraw(receive)) {
      withdraw(receive, new CancellationException("the " + receive.describe() + " was cancelled"));
    }
  }

  /**
   * Fails a receive that is in no queue of {@link Matching}, and leaves the communicator usable.
   */
  private void withdraw(MessageRequest receive, RuntimeException cause) {
    endReceive(receive);
    active.remove(receive);
    receive.withdrawn = true;
    receive.fail(cause);
  }

  private void endReceive(MessageRequest request) {
    if (request.receive.peer == Engine.ANY_SOURCE) {
      anySourceRequests--;
    } else {
      endpoints.get(request.receive.peer).requests--;
    }
    request.receiving = false;
  }

  private void admitSend(MessageRequest request) {
    PeerEndpoint endpoint = endpoints.get(request.send.peer);
    long length = request.send.bytes();
    // The peer may have returned credit, behind any number of its own messages.
    while (length <= MessageHeader.MAX_EAGER_BYTES
        && !endpoint.sendQueue.hasCreditFor(length)
        && pull(endpoint.peer)) {}
    if (endpoint.send(request)) {
      // A caller that sees its send complete may exit, so the transport gets it first if it can.
      endpoint.sendQueue.push();
      finishFilled();
      finishSend(request);
    } else {
      awaitPeer(endpoint);
    }
  }

  private void awaitPeer(PeerEndpoint endpoint) {
    endpoint.requests++;
    endpoints.startPolling(endpoint);
  }

  private void finishSend(MessageRequest request) {
    request.sending = false;
    request.completion.counters().bytesSent = request.send.bytes();
    completeIfDone(request);
  }

  private void finishFilled() {
    if (filled.isEmpty()) {
      return;
    }
    device.synchronize();
    for (int i = 0; i < filled.size(); i++) {
      MessageRequest request = filled.get(i);
      endReceive(request);
      request.completion.counters().bytesReceived =
          Math.clamp(request.messageBytes(), 0, request.receive.bytes());
      completeIfDone(request);
    }
    filled.clear();
  }

  private void completeIfDone(MessageRequest request) {
    if (!request.sending && !request.receiving) {
      endpoints.traffic++;
      CallCounters counters = request.completion.counters();
      counters.name(
          counters.algorithm, request.carrier == null ? transport.name() : request.carrier);
      counters.steps = 1;
      if (request.cancels == null && !request.isProbe()) {
        addToTotals(counters);
      }
      active.remove(request);
      // Completing costs a memory fence, which PreparedMessages does not need: it holds the lock.
      if (!request.prepared) {
        request.completion.complete(request);
      }
    }
  }

  private void addToTotals(CallCounters counters) {
    totals.messages++;
    totals.bytesSent += counters.bytesSent;
    totals.bytesReceived += counters.bytesReceived;
  }

  /**
   * Fails the unmatched receives and declines the peers' sends, so that pumping comes to an end.
   */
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
    matching.allRts().forEach(rts -> endpoints.get(rts.source).decline(rts));
  }

  /** Returns whether the rank is blocked in a send or a receive that has been started. */
  public boolean hasBlockingRequest() {
    MessageRequest request = active.first();
    while (request != null && !request.blocksRank) {
      request = request.next;
    }
    return request != null;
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
    endpoints.free();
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
