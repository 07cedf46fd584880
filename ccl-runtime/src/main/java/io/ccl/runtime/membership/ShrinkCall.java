package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code shrink()}. The survivors agree on a new membership, and then meet in a barrier
 * on it. If a member has died meanwhile, the barrier fails and they shrink that membership in turn.
 */
final class ShrinkCall implements PendingCall<LocalMember> {
  private final LocalMember original;
  private LocalMember current;

  /** The barrier on the current membership, or null while that is being shrunk. */
  private @Nullable PendingCall<List<byte[]>> barrier;

  private boolean interrupted;

  ShrinkCall(LocalMember original) {
    this.original = original;
    this.current = original;
    original.beginShrink();
  }

  @Override
  public @Nullable LocalMember poll() {
    try {
      return advance();
    } catch (Throwable e) {
      if (!current.equals(original)) {
        current.view.failOwn(e);
        current.leave();
      }
      throw e;
    }
  }

  @Override
  public long pollNanos() {
    return ShrinkProtocol.REPEAT;
  }

  @Override
  public void interrupted(InterruptedException interrupt) {
    current.view.interrupted(interrupt);
    interrupted = barrier == null;
  }

  private @Nullable LocalMember advance() {
    if (interrupted) {
      throw new CclException("rank " + current.view.rank + " was interrupted while shrinking");
    }
    while (barrier != null || moveToSuccessor()) {
      try {
        if (barrier == null) {
          List<Integer> all = IntStream.range(0, current.view.size).boxed().toList();
          barrier = current.gathers.allGather(all, new byte[0]);
        }
        return barrier.poll() == null ? null : current;
      } catch (PeerFailedException | CclTimeoutException e) {
        barrier = null;
        current.beginShrink();
      }
    }
    return null;
  }

  /** Returns false if the survivors of the current membership have not agreed yet. */
  private boolean moveToSuccessor() {
    LocalMember failed = current;
    LocalMember next = failed.pollSuccessor();
    if (next != null) {
      current = next;
      if (!failed.equals(original)) {
        failed.leave();
      }
    }
    return next != null;
  }
}
