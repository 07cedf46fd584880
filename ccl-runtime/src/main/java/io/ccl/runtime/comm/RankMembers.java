package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Members;
import io.ccl.internal.Operation;
import io.ccl.internal.Succeeded;
import io.ccl.runtime.collective.Collectives;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Reconfiguration;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes a communicator's children and its successor. */
final class RankMembers implements Members {
  /** One rank's duplicate matches another's split, so they have one fingerprint. */
  private static final long SPLIT = signature("split").fingerprint();

  /** Likewise, one rank's leave matches another's reconfigure. */
  private static final long RECONFIGURE = signature("reconfigure").fingerprint();

  private static final CallSignature POLL = signature("pendingChanges");
  private static final long POLL_FINGERPRINT = POLL.fingerprint();

  @Nullable Succeeded succeeded;

  private final RankSession session;
  private final Membership membership;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final Collectives collectives;
  private final boolean crowded;
  private @Nullable Operation<int[]> poll;

  RankMembers(
      RankSession session,
      Membership membership,
      Lifecycle lifecycle,
      ProgressEngine progress,
      Collectives collectives,
      boolean crowded) {
    this.session = session;
    this.membership = membership;
    this.lifecycle = lifecycle;
    this.progress = progress;
    this.collectives = collectives;
    this.crowded = crowded;
  }

  private static CallSignature signature(String method) {
    return CallSignature.of(method, null, null, CallSignature.NONE, CallSignature.NONE, "");
  }

  @Override
  public @Nullable Engine split(int color, int key, String method) {
    return collectives.execute(
        Operation.<@Nullable Engine>custom(
            () -> runSplit(color, key, method), List.of(), List.of()));
  }

  private @Nullable Engine runSplit(int color, int key, String method) {
    int[] choices = new int[2 * membership.size()];
    choices[2 * membership.rank()] = color;
    choices[2 * membership.rank() + 1] = key;
    Buffer<Integer> all = Buffer.wrap(DataType.INT32, MemorySegment.ofArray(choices));
    NativeCollectives derived = null;
    Membership unopened = null;
    try {
      collectives.begin(signature(method), SPLIT);
      collectives.run(Collective.ALL_GATHER, all, 2L * membership.rank(), all, 0, 2, null, 0);
      List<Integer> ranks =
          IntStream.range(0, membership.size())
              .filter(rank -> choices[2 * rank] == color)
              .boxed()
              .sorted(Comparator.comparingInt(rank -> choices[2 * rank + 1]))
              .toList();
      derived = collectives.splitNatives(color < 0 ? List.of() : ranks);
      Membership child = color < 0 ? null : membership.split(ranks);
      unopened = child;
      if (child != null) {
        // If the parent fails now, some ranks never make the child, and could not tell the others.
        // So the ranks meet on the parent first, where its failure ends the wait.
        membership.allGather(ranks, new byte[0]);
      }
      collectives.end();
      unopened = null;
      return child == null ? null : session.open(child, derived, crowded);
    } catch (Throwable e) {
      try {
        if (unopened != null) {
          unopened.fail(lifecycle.fail(e));
          unopened.leave();
        }
        if (derived != null) {
          Cleanup.all(derived::close);
        }
      } catch (OutOfMemoryError another) {
        // The call must still be failed, and with its first cause.
      }
      throw e;
    } finally {
      membership.releaseOffspring();
    }
  }

  @Override
  public Engine subgroup(List<Integer> ranks) {
    lifecycle.checkOpen();
    progress.refuseInsideCall("subgroup");
    Membership child = membership.subgroup(ranks);
    try {
      // The members meet on the parent, whose failure ends the wait. The lock stays free until
      // then, because a member may first need this rank's messages.
      membership.meetSubgroup(ranks);
      progress.enter();
    } catch (Throwable e) {
      CclException first = lifecycle.fail(e);
      child.fail(first);
      child.leave();
      membership.releaseOffspring();
      if (e instanceof CclException) {
        throw lifecycle.report(first);
      }
      throw e;
    }
    try {
      return session.open(child, null, crowded);
    } finally {
      membership.releaseOffspring();
      progress.exit();
    }
  }

  @Override
  public Engine shrink() {
    lifecycle.checkOpen();
    progress.refuseInsideCall("shrink");
    return succeed(Reconfiguration.SHRINK);
  }

  @Override
  public Engine reconfigure(int minSize) {
    lifecycle.checkOpen();
    progress.refuseInsideCall("reconfigure");
    if (minSize > session.job.maxSize()) {
      throw new IllegalArgumentException(
          "minSize is %d, but the job may have only %d ranks (CCL_MAX_RANKS)"
              .formatted(minSize, session.job.maxSize()));
    }
    if (membership.isWorld()) {
      session.job.openRendezvous();
    }
    meet("reconfigure");
    session.exitHook.isReconfiguring = membership.isWorld();
    try {
      return succeed(Reconfiguration.to(minSize));
    } finally {
      session.exitHook.isReconfiguring = false;
    }
  }

  @Override
  public void leave() {
    lifecycle.checkOpen();
    progress.refuseInsideCall("leave");
    if (membership.isWorld()) {
      session.job.leaves();
    }
    meet("leave");
    lifecycle.abort("it is leaving");
  }

  /** Waits in a barrier, so that the abort that follows cuts no earlier call short on any rank. */
  private void meet(String method) {
    if (lifecycle.isReported()) {
      return;
    }
    membership.expectReconfiguration();
    try {
      collectives.execute(Operation.custom(() -> runBarrier(method), List.of(), List.of()));
    } catch (MismatchException e) {
      // Earlier results may be wrong, which the program must not miss.
      throw e;
    } catch (CclException lostOrAhead) {
      // A rank is lost, or has left the barrier and aborted. The agreement deals with both.
    }
  }

  private Boolean runBarrier(String method) {
    collectives.begin(signature(method), RECONFIGURE);
    collectives.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    collectives.end();
    return true;
  }

  private Engine succeed(Reconfiguration request) {
    lifecycle.abort("it called " + request.method());
    membership.allowShrink();
    progress.enterAfterCaller(() -> {});
    try {
      lifecycle.checkOpen();
      lifecycle.stopTraffic();
      Engine next = session.openSuccessor(membership, membership.jobRanks(), request);
      membership.totals().reconfigurations++;
      return next;
    } finally {
      membership.releaseOffspring();
      progress.exit();
    }
  }

  @Override
  public int[] pendingChanges() {
    if (poll == null) {
      if (membership.isWorld()) {
        session.job.openRendezvous();
      }
      session.exitHook.programPolls = true;
      int[] counts = new int[2];
      Buffer<Integer> buffer = Buffer.wrap(DataType.INT32, MemorySegment.ofArray(counts));
      poll = Operation.custom(() -> runPoll(counts, buffer), List.of(), List.of());
    }
    return collectives.execute(poll);
  }

  private int[] runPoll(int[] counts, Buffer<Integer> buffer) {
    counts[0] = membership.admissible();
    counts[1] = isLeaveRequested() ? 1 : 0;
    collectives.begin(POLL, POLL_FINGERPRINT);
    collectives.run(Collective.ALL_REDUCE, buffer, 0, buffer, 0, 2, ReduceOp.SUM, 0);
    collectives.endShort();
    return counts;
  }

  @Override
  public void requestLeave() {
    session.exitHook.leaveRequested = true;
  }

  @Override
  public boolean isLeaveRequested() {
    return session.exitHook.leaveRequested;
  }

  @Override
  public @Nullable Succeeded succeeded() {
    return succeeded;
  }
}
