package io.ccl.runtime.messages;

import io.ccl.internal.Buffer;
import io.ccl.internal.Messages;
import io.ccl.internal.Pending;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.Dispatcher;
import io.ccl.runtime.progress.Health;
import java.util.ArrayList;
import java.util.List;

/** Hands a caller's transfers to the mailroom, and holds their buffers meanwhile. */
public final class MessageCalls implements Messages {
  private final Mailroom mailroom;
  private final RankMemory memory;
  private final Dispatcher dispatcher;
  private final Health health;

  public MessageCalls(Mailroom mailroom, RankMemory memory, Dispatcher dispatcher, Health health) {
    this.mailroom = mailroom;
    this.memory = memory;
    this.dispatcher = dispatcher;
    this.health = health;
  }

  @Override
  public Pending<Delivery> start(Transfer transfer) {
    health.checkOpen();
    Completion<Delivery> completion =
        dispatcher.newCompletion(false, memory.reserve(reads(transfer), writes(transfer)));
    mailroom.post(new Errand(transfer, false, completion));
    dispatcher.wake();
    return completion;
  }

  @Override
  public Delivery run(Transfer transfer) {
    health.checkOpen();
    dispatcher.refuseCallback();
    List<Buffer<?>> pinned = new ArrayList<>(2);
    try {
      pin(reads(transfer), false, pinned);
      pin(writes(transfer), true, pinned);
      // No other thread may touch a confined segment, so this one keeps the turn throughout.
      boolean keepsTurn = pinned.stream().anyMatch(RankMemory::isConfined);
      if (keepsTurn) {
        dispatcher.enter();
      }
      try {
        return finish(transfer);
      } finally {
        if (keepsTurn) {
          dispatcher.exit();
        }
      }
    } finally {
      pinned.forEach(buffer -> buffer.allocation().unpin());
    }
  }

  private Delivery finish(Transfer transfer) {
    Completion<Delivery> completion = dispatcher.newCompletion(false, () -> {});
    mailroom.post(new Errand(transfer, true, completion));
    Delivery delivery = completion.await();
    dispatcher.blockingTally().set(completion.tally());
    return delivery;
  }

  private void pin(List<? extends Buffer<?>> buffers, boolean written, List<Buffer<?>> pinned) {
    for (Buffer<?> buffer : buffers) {
      if (memory.hasReservations() && !dispatcher.isRunningQueued()) {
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
