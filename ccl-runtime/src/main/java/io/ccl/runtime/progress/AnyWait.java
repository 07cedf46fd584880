package io.ccl.runtime.progress;

import io.ccl.internal.Pending;
import java.util.ArrayList;
import java.util.List;

/**
 * Waits for the first of several calls to end. The thread moves their messages itself. It leaves
 * queued collectives to the progress threads, since it could not return from the middle of one.
 */
final class AnyWait {
  private AnyWait() {}

  /** Returns the lowest index of a call that has ended. */
  static int await(List<Pending<?>> calls) {
    int ended = firstEnded(calls);
    if (ended >= 0) {
      return ended;
    }
    List<ProgressEngine> engines = new ArrayList<>();
    for (Pending<?> each : calls) {
      Completion<?> call = (Completion<?>) each;
      ProgressEngine engine = call.progress();
      engine.refuseCallback();
      if (call.isQueued() && engine.holdsLock()) {
        throw new IllegalStateException(
            "a call's step cannot use awaitAny on a collective of the same communicator");
      } else if (call.isQueued()) {
        engine.thread().stopDeferring();
      }
      if (!engines.contains(engine)) {
        engines.add(engine);
      }
    }
    Backoff backoff = engines.getFirst().lifecycle().newCountedBackoff();
    boolean interrupted = false;
    for (int i = 0; i < engines.size(); i++) {
      engines.get(i).beginWait(false);
    }
    for (int i = 0; i < calls.size(); i++) {
      ((Completion<?>) calls.get(i)).clock().beginWaitForAny();
    }
    try {
      while ((ended = firstEnded(calls)) < 0) {
        boolean interruptedNow = Thread.interrupted();
        interrupted |= interruptedNow;
        boolean moved = false;
        for (int i = 0; i < engines.size(); i++) {
          if (interruptedNow) {
            engines.get(i).abortInterrupted();
          }
          moved |= engines.get(i).tryMoveMessages();
        }
        if (moved) {
          backoff.reset();
        } else {
          backoff.pause();
        }
      }
      return ended;
    } finally {
      for (int i = 0; i < calls.size(); i++) {
        ((Completion<?>) calls.get(i)).clock().endWaitForAny();
      }
      for (int i = 0; i < engines.size(); i++) {
        engines.get(i).endWait(false);
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static int firstEnded(List<Pending<?>> calls) {
    for (int i = 0; i < calls.size(); i++) {
      if (((Completion<?>) calls.get(i)).hasEnded()) {
        return i;
      }
    }
    return -1;
  }
}
