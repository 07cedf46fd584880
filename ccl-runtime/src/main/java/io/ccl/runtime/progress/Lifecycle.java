package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.membership.Membership;
import org.jspecify.annotations.Nullable;

/** Whether a communicator is closed or has failed, and the exceptions that say so. */
public final class Lifecycle {
  /** How often a wait that makes no progress is reported to the control plane. */
  public static final long STALL_TICK_NANOS = 50_000_000;

  private final Membership membership;
  private volatile boolean closed;
  private volatile boolean exiting;
  private volatile boolean reported;
  private boolean unmatchedCall;

  public Lifecycle(Membership membership) {
    this.membership = membership;
  }

  public void checkOpen() {
    if (closed) {
      throw closedException();
    }
  }

  /** Returns the refusal of a call that comes after, or races with, closing. */
  public IllegalStateException closedException() {
    return new IllegalStateException(
        exiting
            ? "the communicator is closed, because the JVM is shutting down. Set"
                + " CCL_EXIT_HOOK=false if a shutdown hook uses it or waits for a step to end"
            : "the communicator is closed");
  }

  /** Notes that ccl's shutdown hook is about to close the communicator. */
  public void markExiting() {
    exiting = true;
  }

  public boolean isClosed() {
    return closed;
  }

  public void markClosed() {
    closed = true;
  }

  public boolean hasFailed() {
    return membership.failure() != null;
  }

  /** Throws the failure, if there is one, to a handler that ends in {@link #report}. */
  public void checkAlive() {
    CclException failure = membership.failure();
    if (failure != null) {
      throw failure;
    }
  }

  /** As {@link #checkAlive}, for a thread that waits: its interrupt is a failure too. */
  public void checkWait() {
    if (Thread.currentThread().isInterrupted()) {
      abortInterrupted();
    }
    checkAlive();
  }

  void abortInterrupted() {
    // A call that has failed ends anyway, and an abort would end another thread's shrink too.
    if (!hasFailed()) {
      abort("its thread was interrupted");
    }
  }

  /** Fails the communicator on purpose, and any that another thread is making of it. */
  public void abort(String reason) {
    membership.abort(new CclException("rank " + membership.rank() + " aborted: " + reason));
    reported = true;
  }

  /**
   * Fails the communicator, unless it has failed already, and returns the first failure. It never
   * throws, even if the heap is full.
   */
  public CclException fail(Throwable cause) {
    return membership.fail(cause);
  }

  /** Returns a failure anew, with the stack of the caller that is about to get it. */
  public CclException report(CclException failure) {
    reported = true;
    if (failure instanceof PeerFailedException) {
      PeerFailureMarker.create();
    }
    membership.awaitTraces();
    String message = String.valueOf(failure.getMessage());
    return switch (failure) {
      case MismatchException _ -> new MismatchException(message);
      case PeerFailedException peer -> new PeerFailedException(peer.rank(), message);
      case CclTimeoutException late -> new CclTimeoutException(late.missingRanks(), message);
      default -> new CclException(message, failure.getCause());
    };
  }

  /**
   * Waits until the other ranks are known to have made this rank's calls, or the communicator
   * fails.
   */
  public void confirmCalls(Runnable meanwhile) {
    unmatchedCall = !membership.confirmCalls(meanwhile);
  }

  /** Returns a failure that casts doubt on this rank's own calls and that no caller has seen. */
  public @Nullable CclException unreportedDoubt() {
    CclException failure = membership.failure();
    boolean doubt =
        failure instanceof MismatchException
            || failure instanceof CclTimeoutException
            || unmatchedCall;
    return failure != null && doubt && !reported ? report(failure) : null;
  }
}
