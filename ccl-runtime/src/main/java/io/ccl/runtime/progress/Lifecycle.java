package io.ccl.runtime.progress;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.membership.Membership;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A communicator's state: open, closing or closed, and whether it has failed. Every call asks it
 * for admission, and it makes the exceptions that callers get. The first failure itself is kept by
 * the {@link Membership}, because other ranks can cause it.
 */
public final class Lifecycle {
  /** How often a wait that makes no progress is reported to the control plane. */
  public static final long STALL_TICK_NANOS = 50_000_000;

  private enum State {
    OPEN,
    /** New calls are refused, and messages that were started are being finished. */
    CLOSING,
    /** The transport is closed, and the progress thread ends. */
    CLOSED
  }

  private final Membership membership;
  private final Runnable stopTraffic;
  private final AtomicBoolean closeClaimed = new AtomicBoolean();
  private volatile State state = State.OPEN;
  private volatile boolean exiting;
  private volatile boolean reported;
  private boolean unmatchedCall;

  /** {@code stopTraffic} implements {@link #stopTraffic}. */
  public Lifecycle(Membership membership, Runnable stopTraffic) {
    this.membership = membership;
    this.stopTraffic = stopTraffic;
  }

  /** Returns a backoff for a call that waits for other ranks, whose time counts in the totals. */
  public Backoff newCountedBackoff() {
    return new Backoff(membership.totals().waitedNanos);
  }

  /** Throws unless new calls are admitted. */
  public void checkOpen() {
    if (state != State.OPEN) {
      throw closedException();
    }
  }

  /** Returns the exception for a call that comes after {@code close}, or races with it. */
  public IllegalStateException closedException() {
    return new IllegalStateException(
        exiting
            ? "the communicator is closed, because the JVM is shutting down. Set"
                + " CCL_EXIT_HOOK=false if a shutdown hook uses it or waits for a step to end"
            : "the communicator is closed");
  }

  /**
   * Returns true to the one thread that is to close the communicator.
   *
   * @param atExit whether that thread is ccl's shutdown hook
   */
  public boolean claimClose(boolean atExit) {
    boolean claimed = closeClaimed.compareAndSet(false, true);
    if (claimed && atExit) {
      exiting = true;
    }
    return claimed;
  }

  /** Lets a later {@code close} finish what an {@code Error} cut short. */
  public void releaseClose() {
    closeClaimed.set(false);
  }

  public boolean isOpen() {
    return state == State.OPEN;
  }

  public boolean isClosed() {
    return state == State.CLOSED;
  }

  /** Refuses new calls from now on. The thread has claimed the close. */
  public void markClosing() {
    if (isOpen()) {
      state = State.CLOSING;
    }
  }

  public void markClosed() {
    state = State.CLOSED;
  }

  /**
   * Closes the transport and fails all messages, so that neither this rank nor a peer touches the
   * callers' buffers any more. The thread holds the progress lock.
   */
  public void stopTraffic() {
    stopTraffic.run();
  }

  /** Returns whether the program has been given the failure, or has caused it. */
  public boolean isReported() {
    return reported;
  }

  public boolean hasFailed() {
    return membership.failure() != null;
  }

  /** Throws the failure, if there is one. Whoever catches it passes it to {@link #report}. */
  public void checkAlive() {
    CclException failure = membership.failure();
    if (failure != null) {
      throw failure;
    }
  }

  /** As {@link #checkAlive}, but first aborts the communicator if this thread is interrupted. */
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

  /** Fails the communicator on purpose, and any child that a split or shrink is making of it. */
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

  /** Returns a copy of a failure for this thread to throw, so that it has the right stack trace. */
  public CclException report(CclException failure) {
    reported = true;
    return report(membership, failure);
  }

  /** As {@link #report(CclException)}, for a communicator that failed while it was being opened. */
  public static CclException report(Membership membership, CclException failure) {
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

  /** Returns the unreported mismatch, timeout or unmatched call that {@code close} must throw. */
  public @Nullable CclException failureForClose() {
    CclException failure = membership.failure();
    boolean resultsMayBeWrong =
        failure instanceof MismatchException
            || failure instanceof CclTimeoutException
            || unmatchedCall;
    return failure != null && resultsMayBeWrong && !reported ? report(failure) : null;
  }
}
