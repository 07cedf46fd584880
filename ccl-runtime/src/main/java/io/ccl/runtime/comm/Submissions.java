package io.ccl.runtime.comm;

import io.ccl.internal.Buffer;
import io.ccl.internal.Operation;
import io.ccl.internal.Pending;
import io.ccl.runtime.collective.Collectives;
import io.ccl.runtime.collective.CommunicatorContext;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.Reservation;
import io.ccl.runtime.p2p.OrderedMessage;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.spi.NativeCollectives;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Starts a communicator's non-blocking collectives and ordered messages. */
final class Submissions {
  private final CommunicatorContext context;
  private final OrderedMessage.Context ordered;
  private final Collectives collectives;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final @Nullable EarlyLaunches earlyLaunches;

  Submissions(
      CommunicatorContext context, OrderedMessage.Context ordered, Collectives collectives) {
    this.context = context;
    this.ordered = ordered;
    this.collectives = collectives;
    this.lifecycle = ordered.lifecycle();
    this.progress = ordered.progress();
    NativeCollectives natives = context.natives();
    LibraryAccess access = ordered.access();
    this.earlyLaunches =
        natives == null || access == null
            ? null
            : new EarlyLaunches(context, natives, access, lifecycle);
  }

  <R extends @Nullable Object> Pending<R> submit(Operation<R> call) {
    Completion<R> completion = queue(call);
    if (earlyLaunches != null) {
      earlyLaunches.offer(call, completion);
    }
    return completion;
  }

  Pending<@Nullable Void> submitOrdered(
      @Nullable Buffer<?> sent, int destination, @Nullable Buffer<?> received, int source) {
    OrderedMessage message = new OrderedMessage(ordered, sent, destination, received, source);
    Completion<@Nullable Void> completion =
        queue(
            Operation.<@Nullable Void>custom(
                () -> {
                  try {
                    message.run();
                    return null;
                  } catch (Throwable e) {
                    throw collectives.abandon(e);
                  }
                },
                received == null ? List.of() : List.of(received),
                sent == null ? List.of() : List.of(sent)));
    if (earlyLaunches != null) {
      earlyLaunches.offer(message, completion);
    }
    return completion;
  }

  @SuppressWarnings("ReferenceEquality")
  private <R extends @Nullable Object> Completion<R> queue(Operation<R> call) {
    lifecycle.checkOpen();
    RankMemory memory = context.memory();
    Reservation reservation = memory.newReservation();
    try {
      memory.add(reservation, call.in == call.out ? null : call.in, call.writesInput());
      for (int i = 0; i < call.otherBuffers(); i++) {
        memory.add(reservation, call.other(i), call.writesOther(i));
      }
      memory.add(
          reservation,
          call.out,
          Operation.writesOutput(call.collective, call.root, context.membership().rank()));
      memory.reserve(reservation);
      return progress.submit(call, reservation);
    } catch (Throwable e) {
      reservation.release();
      throw e;
    }
  }
}
