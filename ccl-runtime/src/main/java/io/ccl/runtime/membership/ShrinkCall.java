package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Warnings;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code shrink} or {@code reconfigure}, or a newcomer's join. It follows a chain of
 * memberships, each of which has exactly one successor, until it reaches one that the program can
 * have:
 *
 * <ol>
 *   <li>The survivors agree on a successor. If it has newcomers, they agree on its successor at
 *       once, which drops the newcomers that have died and gives the others their vote.
 *   <li>They meet in a barrier on it. If a member has died meanwhile, they go back to step 1.
 *   <li>If they are too few, they wait. A rank that gets an applicant, or whose time is up, fails
 *       the membership, and so takes all back to step 1.
 * </ol>
 */
final class ShrinkCall implements PendingCall<LocalMember> {
  private enum Phase {
    AGREEING,
    MEETING,
    WAITING
  }

  // What a member sends in the barrier: an int, and then two flags.
  private static final int IS_OVERDUE = Integer.BYTES;
  private static final int IS_NEWCOMER = IS_OVERDUE + 1;

  private final LocalMember original;
  private final boolean isNewcomer;
  private final Reconfiguration request;
  private final RankJob job;
  private final long startedAt;
  private LocalMember current;
  private Phase phase = Phase.AGREEING;
  private @Nullable PendingCall<List<byte[]>> barrier;
  private int minSize;
  private boolean interrupted;

  ShrinkCall(LocalMember original, Reconfiguration request) {
    this.original = original;
    this.request = request;
    this.job = original.view.job;
    this.startedAt = job.now();
    this.current = original;
    this.isNewcomer = original.view.voters < original.view.size;
    if (original.view.isWorld && !isNewcomer) {
      job.admissions.previous = original.view.jobRanks();
    }
    if (original.unfinished != null) {
      current = original.unfinished;
      current.shrink.abandoned = original.shrink.abandoned;
      original.unfinished = null;
      original.openingChild = current;
    }
    current.beginShrink(request.admits());
  }

  @Override
  public @Nullable LocalMember poll() {
    try {
      return advance();
    } catch (Throwable e) {
      if (!current.equals(original) && !current.equals(original.unfinished)) {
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
    interrupted = phase != Phase.MEETING;
  }

  /** Says what it waits for, if it has waited for newcomers for this long. */
  @Nullable String lateness(long nanos) {
    return phase == Phase.WAITING && job.now() - startedAt > nanos ? shortfall(nanos, "") : null;
  }

  private @Nullable LocalMember advance() {
    if (interrupted) {
      throw new CclException("rank " + current.view.rank + " was interrupted while shrinking");
    }
    while (true) {
      if (phase == Phase.WAITING && !isWaitOver()) {
        return null;
      } else if (phase == Phase.WAITING) {
        agreeAgain();
      } else if (phase == Phase.AGREEING && !moveToSuccessor()) {
        return null;
      } else if (phase == Phase.MEETING) {
        List<byte[]> demands = meet();
        if (phase == Phase.MEETING && demands == null) {
          return null;
        }
        if (demands != null && isLargeEnough(demands)) {
          current.view.isReconfiguring = false;
          return current;
        }
      }
    }
  }

  private void agreeAgain() {
    phase = Phase.AGREEING;
    barrier = null;
    current.beginShrink(request.admits());
  }

  /** Returns false if the survivors of the current membership have not agreed yet. */
  private boolean moveToSuccessor() {
    LocalMember failed = current;
    LocalMember next = failed.pollSuccessor(request.method());
    if (next == null) {
      return false;
    }
    current = next;
    original.openingChild = next;
    if (!failed.equals(original)) {
      failed.leave();
    }
    if (next.view.voters < next.view.size) {
      agreeAgain();
    } else {
      phase = Phase.MEETING;
    }
    return true;
  }

  /** Returns what each member sent, once all have: the size that it needs, and the flags. */
  private @Nullable List<byte[]> meet() {
    try {
      if (barrier == null) {
        int least = request.admits() && current.view.isWorld ? job.admissions.limits.least() : 1;
        Encoder demand =
            new Encoder()
                .int32(Math.max(least, request.minSize()))
                .flag(isOverdue())
                .flag(isNewcomer);
        List<Integer> all = IntStream.range(0, current.view.size).boxed().toList();
        barrier = current.gathers.allGather(all, demand.toBytes());
      }
      return barrier.poll();
    } catch (PeerFailedException | CclTimeoutException e) {
      agreeAgain();
      return null;
    }
  }

  private boolean isLargeEnough(List<byte[]> demands) {
    if (demands.stream().allMatch(each -> each[IS_NEWCOMER] != 0)) {
      throw new CclException("cannot join the job: all ranks that it had before are gone");
    }
    minSize = demands.stream().mapToInt(each -> ByteBuffer.wrap(each).getInt()).max().orElse(1);
    if (current.view.size >= minSize) {
      return true;
    }
    String obstacle =
        current.view.isWorld ? job.admissions.obstacle : "only the world and its successors grow";
    if (!obstacle.isEmpty()) {
      original.unfinished = current;
      throw new CclException(
          ("reconfigure needs " + minSize + " ranks and has " + current.view.size)
              + (". No more can join, since " + obstacle));
    }
    // A newcomer waits on, since the survivors may call again with a smaller size.
    if (!isNewcomer && demands.stream().anyMatch(each -> each[IS_OVERDUE] != 0)) {
      original.unfinished = current;
      throw new CclTimeoutException(
          List.of(),
          shortfall(job.now() - startedAt, " (CCL_TIMEOUT)")
              + ". Start more processes, or call it again with a smaller size");
    }
    phase = Phase.WAITING;
    return false;
  }

  private boolean isWaitOver() {
    job.blocked.awaitsNewcomers(current.view, minSize, job.now() - startedAt);
    if (isNewcomer && job.now() - startedAt > 2 * original.view.timeoutNanos) {
      throw new CclTimeoutException(
          List.of(), shortfall(job.now() - startedAt, " (twice CCL_TIMEOUT)"));
    }
    return current.view.hasFailed()
        || current.view.earliestLeave() != null
        || isOverdue()
        || (request.admits() && job.admissions.admissible(current.view) > 0);
  }

  private boolean isOverdue() {
    return !isNewcomer && job.now() - startedAt > original.view.timeoutNanos;
  }

  private String shortfall(long nanos, String setting) {
    return ("reconfigure has waited "
            + Warnings.words(nanos)
            + setting
            + " for newcomers: it needs ")
        + (minSize + " ranks and has " + current.view.size);
  }
}
