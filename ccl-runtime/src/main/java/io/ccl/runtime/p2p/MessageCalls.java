package io.ccl.runtime.p2p;

import io.ccl.CclException;
import io.ccl.internal.Buffer;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Messages;
import io.ccl.internal.Pending;
import io.ccl.internal.Transfer;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.Reservation;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The caller's side of a message: checks and pins its buffers, and gives it to the {@link
 * MessageEngine}. The caller's own thread starts it, unless another holds the progress lock.
 */
public final class MessageCalls implements Messages {
  private static final int MOST_POLLS = 1000;

  private final MessageEngine engine;
  private final RankMemory memory;
  private final ProgressEngine progress;
  private final Lifecycle lifecycle;
  private final AtomicInteger reusableInUse = new AtomicInteger();
  private final MessageRequest reusable;

  public MessageCalls(
      MessageEngine engine, RankMemory memory, ProgressEngine progress, Lifecycle lifecycle) {
    this.engine = engine;
    this.memory = memory;
    this.progress = progress;
    this.lifecycle = lifecycle;
    this.reusable = new MessageRequest(true, progress.newMessageCompletion(), reusableInUse);
  }

  @Override
  public boolean trySend(Buffer<?> data, int destination, long tag) {
    return tryShort(true, data, true, destination, tag) != DECLINED;
  }

  @Override
  public long tryReceive(Buffer<?> room, boolean exact, int source, long tag) {
    return tryShort(false, room, exact, source, tag);
  }

  private long tryShort(boolean sends, Buffer<?> buffer, boolean exact, int peer, long tag) {
    if (buffer.bytes() > ShortMessages.MOST_BYTES
        || !buffer.isHost()
        || memory.hasReservations()
        || !progress.tryLockAsHelper()) {
      return DECLINED;
    }
    boolean held = false;
    try {
      lifecycle.checkOpen();
      memory.check(buffer, !sends);
      held = engine.isIdleFor(peer) && buffer.allocation().tryHold();
      return held
          ? engine.runShort(sends, buffer, exact, peer, tag, progress.blockingCounters())
          : DECLINED;
    } finally {
      if (held) {
        buffer.allocation().releaseHold();
      }
      progress.unlockAsHelper();
      progress.handOverMessages();
    }
  }

  @Override
  public Transfer newTransfer(boolean blocking) {
    return blocking && reusableInUse.compareAndSet(0, 1)
        ? reusable
        : new MessageRequest(blocking, progress.newMessageCompletion(), null);
  }

  @Override
  public Pending<Transfer> start(Transfer transfer) {
    MessageRequest request = (MessageRequest) transfer;
    lifecycle.checkOpen();
    Reservation reservation = memory.newReservation();
    try {
      for (int i = 0; i < request.send.size(); i++) {
        memory.add(reservation, request.send.get(i), false);
      }
      for (int i = 0; i < request.receive.size(); i++) {
        memory.add(reservation, request.receive.get(i), true);
      }
      memory.reserve(reservation);
      progress.addPending(request.completion, reservation);
    } catch (Throwable e) {
      reservation.release();
      throw e;
    }
    request.begin();
    if (!request.send.present) {
      request.completion.cancelWith(new Canceller(request));
    }
    if (progress.tryLockAsHelper()) {
      try {
        engine.start(request);
      } finally {
        progress.unlockAsHelper();
      }
    } else {
      post(request);
    }
    if (!request.completion.hasEnded()) {
      progress.started(request.completion);
    } else {
      progress.handOverMessages();
    }
    return request.completion;
  }

  @Override
  public void run(Transfer transfer) {
    MessageRequest request = (MessageRequest) transfer;
    lifecycle.checkOpen();
    progress.refuseCallback();
    // The receive may add the buffer that it allocates, which is not pinned.
    int sendParts = request.send.size();
    int parts = sendParts + request.receive.size();
    int pinned = 0;
    try {
      boolean confined = false;
      for (; pinned < parts; pinned++) {
        Buffer<?> buffer = part(request, pinned);
        if (memory.hasReservations() && !progress.isRunningQueued()) {
          memory.checkFree(buffer, pinned >= sendParts);
        }
        confined |= RankMemory.isConfined(buffer);
        memory.pin(buffer, pinned >= sendParts);
      }
      if (confined) {
        runConfined(request);
      } else {
        runPinned(request);
      }
    } finally {
      while (pinned > 0) {
        part(request, --pinned).allocation().unpin();
      }
    }
  }

  @Override
  public void allowConcurrentCalls() {
    progress.allowConcurrentMessages();
  }

  /** Cancels a receive by a blocking request, since only the lock's holder may touch the queues. */
  private final class Canceller implements Runnable {
    private final MessageRequest receive;

    Canceller(MessageRequest receive) {
      this.receive = receive;
    }

    @Override
    public void run() {
      progress.refuseCallback();
      MessageRequest request = new MessageRequest(true, progress.newMessageCompletion(), null);
      request.cancels = receive;
      try {
        runPinned(request);
      } catch (CclException | IllegalStateException failedOrClosed) {
        // The receive fails for the same reason, and its await reports that.
      }
    }
  }

  private static Buffer<?> part(Transfer transfer, int index) {
    int sendParts = transfer.send.size();
    return index < sendParts ? transfer.send.get(index) : transfer.receive.get(index - sendParts);
  }

  @SuppressWarnings("ReferenceEquality")
  private void runPinned(MessageRequest request) {
    Completion<Transfer> completion = request.completion;
    Backoff backoff = request == reusable ? engine.reusableBackoff : lifecycle.newCountedBackoff();
    backoff.reset();
    completion.reset();
    request.begin();
    boolean concurrent = progress.allowsConcurrentMessages();
    request.blocksRank = !concurrent;
    if (progress.tryLockAsHelper()) {
      try {
        engine.start(request);
        // A wait that outlasts the spinning goes on below, where it is timed and can be aborted.
        for (int polls = 0; polls < MOST_POLLS && !completion.hasEnded(); polls++) {
          if (engine.pump()) {
            backoff.reset();
          } else if (!backoff.spin()) {
            break;
          }
        }
      } finally {
        progress.unlockAsHelper();
      }
    } else {
      post(request);
    }
    completion.awaitBlockingMessage(backoff);
    // A cancellation is no call of its own, and another thread may be using the counters.
    if (!concurrent && request.cancels == null) {
      progress.blockingCounters().set(completion.counters());
    }
  }

  /** No other thread may touch a confined segment, so this one holds the lock throughout. */
  private void runConfined(MessageRequest request) {
    if ((progress.hasQueued() || progress.allowsConcurrentMessages()) && !progress.holdsLock()) {
      runOnCopies(request);
      return;
    }
    progress.enter();
    try {
      runPinned(request);
    } finally {
      progress.exit();
    }
  }

  /** Taking the lock would mean waiting for collectives, which a message must not. */
  private void runOnCopies(MessageRequest request) {
    try (Arena arena = Arena.ofShared()) {
      MessageRequest copy = new MessageRequest(true, progress.newMessageCompletion(), null);
      copy.fit = request.fit;
      copy.synchronous = request.synchronous;
      copy.tagMask = request.tagMask;
      copy.hasDeadline = request.hasDeadline;
      copy.claim = request.claim;
      copyInto(copy.send, request.send, arena);
      copyInto(copy.receive, request.receive, arena);
      runPinned(copy);
      for (int i = 0; i < request.receive.size(); i++) {
        request.receive.get(i).write(copy.receive.get(i).asSegment());
      }
      request.source = copy.source;
      request.tag = copy.tag;
      request.count = copy.count;
    }
  }

  private static void copyInto(MessageBuffers copies, MessageBuffers originals, Arena arena) {
    if (originals.present) {
      copies.set(originals.type, originals.peer, originals.tag);
    }
    for (int i = 0; i < originals.size(); i++) {
      MemorySegment copy = arena.allocate(originals.get(i).bytes());
      originals.get(i).read(copy);
      copies.add(Buffer.wrap(originals.type, copy));
    }
  }

  private void post(MessageRequest request) {
    try {
      engine.post(request);
    } catch (OutOfMemoryError e) {
      lifecycle.fail(e);
      request.completion.fail(e);
      throw e;
    }
  }
}
