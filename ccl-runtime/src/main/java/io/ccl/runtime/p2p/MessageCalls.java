package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.internal.Messages;
import io.ccl.internal.Pending;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.Reservation;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Hands a caller's transfers to the mailroom, and holds their buffers meanwhile. */
public final class MessageCalls implements Messages {
  private final MessageEngine messageEngine;
  private final RankMemory memory;
  private final ProgressEngine progress;
  private final Lifecycle lifecycle;

  public MessageCalls(
      MessageEngine messageEngine,
      RankMemory memory,
      ProgressEngine progress,
      Lifecycle lifecycle) {
    this.messageEngine = messageEngine;
    this.memory = memory;
    this.progress = progress;
    this.lifecycle = lifecycle;
  }

  @Override
  public Pending<Delivery> start(Transfer transfer) {
    lifecycle.checkOpen();
    Reservation reservation = memory.newReservation();
    Completion<Delivery> completion;
    try {
      reads(transfer).forEach(buffer -> memory.add(reservation, buffer, false));
      writes(transfer).forEach(buffer -> memory.add(reservation, buffer, true));
      memory.reserve(reservation);
      completion = progress.newCompletion(null, reservation);
    } catch (Throwable e) {
      reservation.release();
      throw e;
    }
    post(transfer, false, completion);
    progress.started(completion);
    return completion;
  }

  @Override
  public Delivery run(Transfer transfer) {
    lifecycle.checkOpen();
    progress.refuseCallback();
    List<Buffer<?>> pinned = new ArrayList<>(reads(transfer).size() + writes(transfer).size());
    try {
      pin(reads(transfer), false, pinned);
      pin(writes(transfer), true, pinned);
      // No other thread may touch a confined segment, so this one keeps the turn throughout.
      boolean keepsTurn = pinned.stream().anyMatch(RankMemory::isConfined);
      if (keepsTurn && progress.hasQueued() && !progress.holdsLock()) {
        return finishOnCopies(transfer);
      }
      if (keepsTurn) {
        progress.enter();
      }
      try {
        return finish(transfer);
      } finally {
        if (keepsTurn) {
          progress.exit();
        }
      }
    } finally {
      for (int i = 0; i < pinned.size(); i++) {
        pinned.get(i).allocation().unpin();
      }
    }
  }

  /** Taking the turn would mean waiting for the queued collectives, which a message must not. */
  private Delivery finishOnCopies(Transfer transfer) {
    try (Arena arena = Arena.ofShared()) {
      Send send = transfer.send();
      Receive receive = transfer.receive();
      List<Buffer<?>> received = copies(writes(transfer), arena);
      Delivery delivery =
          finish(
              new Transfer(
                  send == null
                      ? null
                      : new Send(
                          send.type(), copies(send.parts(), arena), send.destination(), send.tag()),
                  receive == null
                      ? null
                      : new Receive(
                          receive.type(),
                          received,
                          receive.fit(),
                          receive.source(),
                          receive.tag())));
      for (int i = 0; i < received.size(); i++) {
        writes(transfer).get(i).write(received.get(i).asSegment());
      }
      return delivery;
    }
  }

  private static List<Buffer<?>> copies(List<? extends Buffer<?>> parts, Arena arena) {
    List<Buffer<?>> copies = new ArrayList<>();
    for (Buffer<?> part : parts) {
      MemorySegment copy = arena.allocate(part.bytes());
      part.read(copy);
      copies.add(Buffer.wrap(part.type(), copy));
    }
    return copies;
  }

  private Delivery finish(Transfer transfer) {
    Completion<Delivery> completion = progress.newCompletion(null, null);
    post(transfer, true, completion);
    Delivery delivery = completion.await();
    progress.blockingCounters().set(completion.counters());
    return delivery;
  }

  private void post(Transfer transfer, boolean blocking, Completion<Delivery> completion) {
    try {
      messageEngine.post(new MessageRequest(transfer, blocking, completion));
    } catch (OutOfMemoryError e) {
      lifecycle.fail(e);
      completion.fail(e);
      throw e;
    }
  }

  private void pin(List<? extends Buffer<?>> buffers, boolean written, List<Buffer<?>> pinned) {
    for (Buffer<?> buffer : buffers) {
      if (memory.hasReservations() && !progress.isRunningQueued()) {
        memory.checkFree(buffer, written);
      }
      memory.pin(buffer, written);
      pinned.add(buffer);
    }
  }

  private static List<? extends Buffer<?>> reads(Transfer transfer) {
    return transfer.send() == null ? List.of() : transfer.send().parts();
  }

  private static List<? extends Buffer<?>> writes(Transfer transfer) {
    return transfer.receive() == null ? List.of() : transfer.receive().parts();
  }
}
