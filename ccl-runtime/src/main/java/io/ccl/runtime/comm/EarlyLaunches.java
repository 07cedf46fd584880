package io.ccl.runtime.comm;

import io.ccl.algorithms.Shape;
import io.ccl.internal.Buffer;
import io.ccl.internal.Operation;
import io.ccl.runtime.collective.CommunicatorContext;
import io.ccl.runtime.p2p.OrderedMessage;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.NativeCollectives.Side;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Puts calls on queued memory on the device as soon as they are submitted. Each still takes its
 * turn in the queue, where the ranks' calls are compared and its end is awaited. Only the thread
 * that submits calls uses this.
 */
final class EarlyLaunches {
  private final CommunicatorContext context;
  private final NativeCollectives natives;
  private final LibraryAccess access;
  private final Lifecycle lifecycle;

  /** The latest call that waits for its turn to launch. No later one may overtake it. */
  private @Nullable Completion<?> lastInTurn;

  EarlyLaunches(
      CommunicatorContext context,
      NativeCollectives natives,
      LibraryAccess access,
      Lifecycle lifecycle) {
    this.context = context;
    this.natives = natives;
    this.access = access;
    this.lifecycle = lifecycle;
  }

  /** Takes an operation that has just been queued. */
  void offer(Operation<?> call, Completion<?> completion) {
    Buffer<?> in = call.in;
    Buffer<?> out = call.out;
    Buffer<?> either = in != null ? in : out;
    if (call.kind != Operation.Kind.COLLECTIVE
        || either == null
        || call.count == 0
        || !either.memory().isQueued()
        || !context.runsNatively(
            new Shape(
                call.collective,
                either.type(),
                call.op,
                call.count,
                List.of(),
                call.root,
                false))) {
      lastInTurn = completion;
      return;
    }
    launch(
        completion,
        pause ->
            natives.launchEarly(
                call.collective,
                either.type(),
                call.op,
                call.count,
                call.root,
                in == null ? null : in.memory(),
                in == null ? 0 : in.offset(),
                out == null ? null : out.memory(),
                out == null ? 0 : out.offset(),
                pause));
  }

  /** Takes an ordered message that has just been queued. */
  void offer(OrderedMessage message, Completion<?> completion) {
    Side send = message.send();
    Side receive = message.receive();
    Side either = send != null ? send : receive;
    if (either == null || !either.memory().isQueued() || !natives.exchanges()) {
      lastInTurn = completion;
    } else {
      launch(completion, pause -> natives.launchExchangeEarly(send, receive, pause));
    }
  }

  private void launch(Completion<?> completion, Predicate<Runnable> launch) {
    boolean launched = false;
    // The library may wait for peers, to connect to them. That wait counts towards the timeout.
    completion.clock().beginWait();
    try {
      Backoff backoff = new Backoff();
      launched =
          (lastInTurn == null || lastInTurn.hasEnded())
              && !access.isHeld()
              && launch.test(
                  () -> {
                    lifecycle.checkWait();
                    backoff.pause();
                  });
    } catch (RuntimeException | Error e) {
      // The queued call then fails with this, and stops the library.
      lifecycle.fail(e);
    } finally {
      completion.clock().endWait();
    }
    lastInTurn = launched ? null : completion;
  }
}
