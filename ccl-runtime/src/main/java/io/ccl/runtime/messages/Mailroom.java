package io.ccl.runtime.messages;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.internal.Messages.Delivery;
import io.ccl.internal.Tally;
import io.ccl.runtime.control.Membership;
import io.ccl.runtime.engine.ClosedArenas;
import io.ccl.runtime.memory.Kernels;
import io.ccl.runtime.memory.LaneSender;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.Scratch;
import io.ccl.runtime.messages.Matching.Arrival;
import io.ccl.runtime.progress.Background;
import io.ccl.runtime.progress.Health;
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
public final class Mailroom implements Background {
  private static final int FRAGMENTS_PER_PUMP = 16;
  private static final int PUMPS_PER_CLOCK_READING = 16;
  private static final int LOOPBACK_BYTES = 64 << 10;

  private final Membership membership;
  private final RankTransport transport;
  private final Health health;
  private final Runnable stopTraffic;
  private final LaneSender sender;
  private final Matching matching;
  private final MessageStalls stalls;
  private final @Nullable DirectTransfers direct;
  private final Correspondent.Office office;
  private final @Nullable Correspondent[] correspondents;
  private final Queue<Errand> posted = new ConcurrentLinkedQueue<>();
  private final ActiveErrands active = new ActiveErrands();
  private final List<Errand> unflushed = new ArrayList<>();
  private final List<Errand> filled = new ArrayList<>();
  private final FragmentSink firstContact = this::acceptFromPolled;
  private volatile boolean busy;
  private volatile boolean hasPosted;
  private @Nullable RuntimeException stoppedBy;
  private @Nullable HostMemory loopbackStage;
  private boolean closing;
  private boolean backlog;
  private int polled;
  private int pumps;
  private long traffic;
  private boolean lentMemoryClosed;

  /**
   * Makes one whose {@code stopTraffic} runs when a message fails, and must lead to {@link #stop}.
   *
   * @param hasCollective whether a collective is running or queued
   */
  public Mailroom(
      Membership membership,
      RankTransport transport,
      @Nullable NativeCollectives natives,
      RankMemory memory,
      Health health,
      BooleanSupplier hasCollective,
      Runnable stopTraffic) {
    this.membership = membership;
    this.transport = transport;
    this.health = health;
    this.stopTraffic = stopTraffic;
    this.sender = new LaneSender(transport, Lane.MESSAGE, memory, membership.size());
    this.matching = new Matching(membership.size());
    this.stalls = new MessageStalls(membership, transport, this::with);
    this.correspondents = new Correspondent[membership.size()];
    // Copies never stage, so this scratch stays empty.
    Kernels bytes = Kernels.of(memory.device(DataType.UINT8), null, new Scratch(memory));
    this.direct =
        natives != null && natives.exchanges()
            ? new DirectTransfers(natives, bytes.device(), hasCollective, unflushed::add)
            : null;
    this.office =
        new Correspondent.Office(
            membership.rank(),
            Frame.initialCredit(membership.size()),
            memory,
            bytes,
            matching,
            direct,
            filled::add);
  }

  void post(Errand errand) {
    posted.add(errand);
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
        health.checkAlive();
        return move();
      } catch (Throwable e) {
        health.fail(e);
        stopTraffic.run();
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
    for (int peer = 0; peer < correspondents.length; peer++) {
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
      stalls.check(active, traffic, closing);
      health.checkAlive();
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
      Errand errand = unflushed.get(i);
      int peer = errand.send().destination();
      if (allFlushed || peer == membership.rank() || transport.flush(Lane.MESSAGE, peer)) {
        sent(errand);
      } else {
        unflushed.set(kept++, errand);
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
    for (Errand errand = posted.poll(); errand != null; errand = posted.poll()) {
      traffic++;
      active.add(errand);
      if (closing) {
        // It raced with close, which would otherwise wait for it.
        IllegalStateException refusal = health.closedException();
        active.remove(errand);
        errand.fail(refusal);
        continue;
      }
      if (errand.sending) {
        admitSend(errand);
      }
      Arrival arrival = errand.receiving ? matching.post(errand) : null;
      if (arrival != null) {
        with(arrival.source()).deliver(arrival, errand);
        finishFilled();
      }
    }
  }

  private void admitSend(Errand errand) {
    int peer = errand.send().destination();
    if (with(peer).outbox.lacksCreditFor(errand) && peer != membership.rank()) {
      pull(peer);
    }
    if (with(peer).send(errand)) {
      // A caller that sees its send complete may exit, so the transport gets it first if it will.
      push(peer);
      sent(errand);
    }
  }

  /** Returns whether something is left to send. What is owed to a rank that has left is not. */
  private boolean push(int peer) {
    Correspondent correspondent = correspondents[peer];
    if (correspondent == null || correspondent.outbox.isEmpty()) {
      return false;
    }
    count(correspondent, correspondent.outbox.push());
    finishFilled();
    return !correspondent.outbox.isEmpty() && !membership.hasLeft(peer);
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

  private void count(Correspondent correspondent, long bytes) {
    correspondent.traffic += bytes;
    traffic += bytes;
  }

  private Correspondent with(int peer) {
    Correspondent correspondent = correspondents[peer];
    if (correspondent == null) {
      Outbox.Wire wire =
          peer == membership.rank()
              ? this::loopBack
              : (source, offset, bytes) -> sender.trySend(peer, Frame.STAMP, source, offset, bytes);
      correspondent = new Correspondent(peer, office, wire, unflushed::add);
      correspondents[peer] = correspondent;
      if (closing) {
        correspondent.startDeclining();
      }
    }
    return correspondent;
  }

  private long loopBack(DeviceMemory source, long offset, long bytes) {
    Inbox inbox = with(membership.rank()).inbox;
    if (source instanceof HostMemory host) {
      return inbox.accept(Frame.STAMP, host, offset, bytes);
    }
    if (loopbackStage == null) {
      loopbackStage = HostMemory.of(MemorySegment.ofArray(new byte[LOOPBACK_BYTES]));
    }
    long length = Math.min(bytes, LOOPBACK_BYTES);
    office.bytes().copy(loopbackStage, 0, source, offset, length);
    return inbox.accept(Frame.STAMP, loopbackStage, 0, length);
  }

  private void sent(Errand errand) {
    errand.sending = false;
    errand.completion.tally().bytesSent = errand.sendBytes();
    finishIfDone(errand);
  }

  private void finishFilled() {
    if (!filled.isEmpty()) {
      office.bytes().device().synchronize();
      for (Errand errand : filled) {
        errand.receiving = false;
        finishIfDone(errand);
      }
      filled.clear();
    }
  }

  private void finishIfDone(Errand errand) {
    if (errand.sending || errand.receiving) {
      return;
    }
    traffic++;
    Tally tally = errand.completion.tally();
    tally.transport = errand.carrier == null ? transport.name() : errand.carrier;
    tally.steps = 1;
    Delivery delivery = errand.delivery;
    if (delivery == null) {
      delivery = new Delivery(membership.rank(), errand.send().tag(), errand.sendCount(), null);
    } else {
      tally.bytesReceived = delivery.count() * errand.receive().type().byteSize();
    }
    active.remove(errand);
    errand.completion.complete(delivery);
  }

  /** Gives up what can no longer be matched, so that pumping comes to an end. */
  public void beginClosing() {
    pump();
    closing = true;
    for (Errand errand : matching.takeReceives()) {
      if (errand.sending) {
        health.abort("it closed the communicator during a sendReceive");
      } else {
        CclException unmatched =
            new CclException(
                "the communicator was closed before a message came for the " + errand.describe());
        active.remove(errand);
        errand.fail(unmatched);
      }
    }
    for (Correspondent correspondent : correspondents) {
      if (correspondent != null) {
        correspondent.startDeclining();
      }
    }
    matching.offers().forEach(offer -> with(offer.source()).decline(offer));
  }

  /** Returns whether a caller's transfer is unfinished. */
  public boolean hasErrands() {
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
    for (Errand errand = posted.poll();
        errand != null && stoppedBy != null;
        errand = posted.poll()) {
      errand.fail(stoppedBy);
    }
  }
}
