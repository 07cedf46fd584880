package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.trace.JobEvents;
import io.ccl.runtime.trace.TraceSource;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.concurrent.locks.Condition;

/**
 * One rank's part in a job. It is the thread-safe wrapper of the {@link RankJob} state machine, and
 * supplies its clock, its blocking waits, its trace files and its JFR events.
 */
public final class Job implements AutoCloseable {
  final ControlLock lock;
  final FailureTraces traces;
  final JobEvents events = JobEvents.of(this::openLogs);
  private final RankJob state;
  private final RankContext context;
  private final Condition changed;
  private final Membership world;
  private boolean closed;

  Job(
      int rank,
      JobDirectory directory,
      ControlPlane controlPlane,
      FailurePolicy policy,
      Settings settings) {
    this.lock = controlPlane.lock();
    this.changed = lock.newCondition();
    this.traces = new FailureTraces(lock, policy.traces());
    this.context = directory.context(rank, settings);
    this.state =
        new RankJob(rank, directory, controlPlane, policy, System::nanoTime, new Effects());
    this.world = new Membership(this, lock.call(state::start));
    events.start();
  }

  public RankContext context() {
    return context;
  }

  /** Returns the membership of all ranks. */
  public Membership world() {
    return world;
  }

  /** Fails all of this rank's communicators, on all their ranks, because its program threw. */
  public void abort(String reason) {
    try (var _ = lock.hold()) {
      state.abortAll(new CclException(reason), "aborted: " + reason);
    }
  }

  /** As {@link #abort(String)}, with what was thrown as the reason. It allocates nothing. */
  public void abort(Throwable thrown) {
    try (var _ = lock.hold()) {
      state.abort(thrown);
    }
  }

  /**
   * Releases threads and sockets, once the last messages to the other ranks are on their way.
   * Memberships that have not been left count as aborted. A second call does nothing.
   */
  @Override
  public void close() {
    boolean awaitPausedPeers;
    try (var _ = lock.hold()) {
      if (closed) {
        return;
      }
      closed = true;
      awaitPausedPeers = leaveAll() && !state.hasSeenFailure;
    }
    try {
      state.controlPlane.close(awaitPausedPeers);
    } finally {
      events.close();
      traces.await();
    }
  }

  /** Leaves all communicators, and returns false if an interrupt or a full heap got in the way. */
  private boolean leaveAll() {
    boolean interrupted = Thread.interrupted();
    try {
      PendingCall<Boolean> closing = state.close();
      while (closing.poll() == null) {
        awaitChange(closing);
      }
      return !interrupted;
    } catch (InterruptedException e) {
      interrupted = true;
    } catch (VirtualMachineError e) {
      // Closing the control plane still tells the peers that this rank has left.
      lock.outOfMemory();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    return false;
  }

  /** Releases the lock until the call is due to be polled again. */
  void awaitChange(PendingCall<?> call) throws InterruptedException {
    lock.await(changed, call.pollNanos());
  }

  private List<TraceSource> openLogs() {
    return lock.call(() -> state.views().stream().map(view -> view.trace).toList());
  }

  private final class Effects implements RankJob.Observer {
    @Override
    public void changed() {
      changed.signalAll();
    }

    @Override
    public void failed(MembershipView view, CclException failure) {
      traces.writeInBackground(view.trace, failure);
    }

    @Override
    public void retired(MembershipView view) {
      events.drain(view.trace);
    }
  }
}
