package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.bootstrap.Admission;
import io.ccl.runtime.bootstrap.RunningJobs;
import io.ccl.runtime.bootstrap.SizeLimits;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.JobEvents;
import io.ccl.runtime.trace.TraceSource;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a job. It is the thread-safe wrapper of the {@link RankJob} state machine, and
 * supplies its clock, its blocking waits, its trace files and its JFR events.
 */
public final class Job implements AutoCloseable {
  /**
   * How a process is reached by guests.
   *
   * @param guests null if the job has no token
   * @param rendezvous null if it has no token or no rendezvous setting
   */
  record Access(Guests.@Nullable Config guests, @Nullable RunningJobs rendezvous) {}

  private record Context(
      int rank, int size, int localRank, int localSize, InetAddress address, Settings settings)
      implements RankContext {}

  final ControlLock lock;
  final FailureTraces traces;
  final JobEvents events = JobEvents.of(this::openLogs);
  private final RankJob state;
  private final Settings settings;
  private final JobAccess access;
  private final boolean servesGuests;
  private final Condition changed;
  private final Membership world;
  private final @Nullable Admission admission;
  private boolean closed;

  /**
   * Starts the control plane.
   *
   * @param rank this rank's place in the first world, or in the admission
   * @param admission null unless this process is a newcomer
   * @param reached null if the ranks are threads
   */
  Job(
      int rank,
      @Nullable Admission admission,
      JobDirectory directory,
      ControlPlane controlPlane,
      @Nullable Access reached,
      FailurePolicy policy,
      Settings settings) {
    this.lock = controlPlane.lock();
    this.changed = lock.newCondition();
    this.traces = new FailureTraces(lock, policy.traces(), settings);
    this.settings = settings;
    this.admission = admission;
    int jobRank = admission == null ? rank : admission.members().get(rank).jobRank();
    this.state =
        new RankJob(jobRank, directory, controlPlane, policy, System::nanoTime, new Effects());
    this.access = new JobAccess(state, reached == null ? null : reached.rendezvous);
    this.servesGuests = reached != null && reached.guests != null;
    state.admissions.limits = SizeLimits.of(settings);
    if (reached != null) {
      state.admissions.obstacle =
          reached.rendezvous == null ? "the job lacks CCL_RENDEZVOUS or CCL_TOKEN" : "";
      if (reached.guests != null) {
        state.serveGuests(reached.guests);
      }
    }
    this.world =
        new Membership(
            this,
            lock.call(() -> admission == null ? state.start() : state.start(admission, rank)));
    events.start();
  }

  public RankContext context() {
    Roster.Entry own = state.directory.entry(state.rank);
    int localSize = 0;
    for (int rank = 0; rank < world.size(); rank++) {
      localSize += state.directory.entry(world.view.jobRank(rank)).host() == own.host() ? 1 : 0;
    }
    return new Context(
        world.rank(),
        world.size(),
        own.localRank(),
        Math.max(localSize, own.localRank() + 1),
        own.address().getAddress(),
        settings);
  }

  /** Returns the first membership. A newcomer's must be reconfigured before it can be used. */
  public Membership world() {
    return world;
  }

  /** Returns the job ranks of the world that a newcomer has joined, and null for any other rank. */
  public @Nullable List<Integer> joinedWorld() {
    return admission == null ? null : admission.previous();
  }

  /** Returns the most ranks to which a reconfiguration admits newcomers. */
  public int maxSize() {
    return state.admissions.limits.most();
  }

  /** Lets newcomers find this rank at the rendezvous, if the job has one and a token. */
  public void openRendezvous() {
    access.openRendezvous();
  }

  /** Takes the world that the program is about to get. */
  public void entered(Membership newWorld) {
    if (servesGuests) {
      JobAccess.tellLauncher(access.address() + " " + Long.toHexString(newWorld.view.id));
    }
    if (newWorld.rank() == 0) {
      access.cleanUp(newWorld.jobRanks());
    }
  }

  /** Tells the launcher that this process leaves on purpose. */
  public void leaves() {
    JobAccess.tellLauncher("left");
  }

  public void warn(String message) {
    Warnings.warn(settings.logLine(message));
  }

  /** Returns a sentence that says how to see all ranks, or nothing if they cannot be asked. */
  String statusHint() {
    return servesGuests ? ". To see all ranks: ccl status --rendezvous " + access.address() : "";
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
      access.close();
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
      try {
        if (view.failureListener != null) {
          view.failureListener.accept(failure);
        }
      } catch (VirtualMachineError noThread) {
        // Telling the other ranks matters more than telling the listener.
      }
    }

    @Override
    public void retired(MembershipView view) {
      events.drain(view.trace);
    }
  }
}
