package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.bootstrap.Admission;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.Roster;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The membership state machine of one rank, for all of its communicators. Its inputs are control
 * messages, lost peers, the program's calls and a clock. It sends through a {@link ControlPlane},
 * and never blocks: a call that has to wait returns a {@link PendingCall}. It and its parts run
 * under the control plane's lock.
 */
final class RankJob implements ControlPlane.Listener {
  /** Takes the outputs other than messages, under the lock. */
  interface Observer {
    /** Something has happened that a {@link PendingCall} may be waiting for. */
    void changed();

    default void failed(MembershipView view, CclException failure) {}

    /** This rank has left the communicator, and has no more work to do for its members. */
    default void retired(MembershipView view) {}
  }

  /** How many communicators are remembered that this rank has yet to open, or has retired. */
  private static final int MOST_REMEMBERED = 1024;

  private static final int MOST_EARLY_MESSAGES = 1 << 16;
  private static final long AWAIT_ACKNOWLEDGEMENT = SECONDS.toNanos(3);

  /** How long a closing coordinator stays, so that others who close too need not find a new one. */
  private static final long AWAIT_OTHERS = MILLISECONDS.toNanos(100);

  /** A message for a communicator that this rank has yet to open. */
  private record Early(int from, ControlMessage message) {}

  final int rank;
  final JobDirectory directory;
  final ControlPlane controlPlane;
  final FailurePolicy policy;
  final Observer observer;
  final BlockedCalls blocked;
  final Admissions admissions = new Admissions(this);

  /** Takes the place of a failure until there is memory to describe it. */
  final CclException heapFull =
      new CclException("a call failed, and the Java heap is too full to say more: raise -Xmx");

  boolean hasSeenFailure;
  private final LongSupplier clock;
  private final SequencedMap<Long, LocalMember> members = new LinkedHashMap<>();
  private final SequencedMap<Long, List<Early>> early = new LinkedHashMap<>();
  private final SequencedMap<Long, ControlMessage.Leave> departed = new LinkedHashMap<>();
  private final Map<Integer, PeerLoss> losses = new HashMap<>();
  private final BitSet lossesHandled = new BitSet();
  private final ControlLock.Task abortTask = new ControlLock.Task(this::abortForThrown);
  private @Nullable MembershipView latestWorld;
  private @Nullable Throwable thrown;
  private @Nullable CclException ending;

  RankJob(
      int rank,
      JobDirectory directory,
      ControlPlane controlPlane,
      FailurePolicy policy,
      LongSupplier clock,
      Observer observer) {
    this.rank = rank;
    this.directory = directory;
    this.controlPlane = controlPlane;
    this.policy = policy;
    this.clock = clock;
    this.observer = observer;
    this.blocked = new BlockedCalls(this);
  }

  /** Lets processes that know the token apply to join, and ask for the status. */
  void serveGuests(Guests.Config config) {
    controlPlane.serveGuests(new Guests(this, config), config.tokenKey());
  }

  /** Opens the first world, and starts the control plane. */
  LocalMember start() {
    int[] all = directory.founders();
    LocalMember world =
        open(
            new MembershipView(
                this, directory.jobId(), all, rank, all.length, true, CallNames.ofWorld()));
    controlPlane.start(this);
    return world;
  }

  /** Opens the membership in which a newcomer has this rank, and starts the control plane. */
  LocalMember start(Admission admission, int index) {
    admissions.limits = admission.limits();
    admissions.previous = admission.previous();
    int[] all = admission.members().stream().mapToInt(Roster.Member::jobRank).toArray();
    MembershipView view =
        new MembershipView(
            this,
            admission.communicator(),
            all,
            index,
            admission.voters(),
            true,
            CallNames.ofWorld());
    view.isReconfiguring = true;
    LocalMember first = open(view);
    controlPlane.start(this);
    return first;
  }

  /** Returns the latest successor of the first world, even if it is closed. */
  MembershipView latestWorld() {
    return Objects.requireNonNull(latestWorld);
  }

  /** Returns the time in nanoseconds, from an arbitrary origin. */
  long now() {
    return clock.getAsLong();
  }

  /** Fails this rank's communicators, those that it opens later too. */
  void abortAll(CclException cause, String what) {
    ending = ending == null ? cause : ending;
    for (LocalMember member : List.copyOf(members.values())) {
      member.view.abort(cause, what);
    }
  }

  @Override
  public void abort(Throwable cause) {
    thrown = thrown == null ? cause : thrown;
    controlPlane.lock().later(abortTask);
  }

  private void abortForThrown() {
    Throwable cause = Objects.requireNonNull(thrown);
    String reason = CallFormatter.describe(cause);
    abortAll(new CclException(reason, cause), "aborted: " + reason);
  }

  /** Leaves all communicators. The call ends when the control plane may be closed. */
  PendingCall<Boolean> close() {
    String what = "ended without closing its communicator";
    abortAll(new CclException("rank " + rank + " " + what), what);
    List.copyOf(members.values()).forEach(LocalMember::leave);
    return new Closing();
  }

  @Override
  public void received(int from, long communicator, ControlMessage message) {
    switch (message) {
      case ControlMessage.Blocked it -> blocked.received(from, it);
      case ControlMessage.Deadlock it -> blocked.received(it);
      default -> route(from, communicator, message);
    }
  }

  private void route(int from, long communicator, ControlMessage message) {
    LocalMember member = members.get(communicator);
    ControlMessage.Leave leave = member == null ? departed.get(communicator) : null;
    if (member != null) {
      member.received(from, message);
      retireIfOver(member.view);
      observer.changed();
    } else if (leave == null) {
      List<Early> messages = early.computeIfAbsent(communicator, _ -> new ArrayList<>());
      if (messages.size() < MOST_EARLY_MESSAGES) {
        messages.add(new Early(from, message));
      }
      trim(early);
    } else if (LocalMember.expectsAnswer(message)) {
      controlPlane.send(from, communicator, leave);
    }
  }

  @Override
  public void lost(int other, PeerLoss loss) {
    if (other == rank || lossesHandled.get(other) || !directory.has(other)) {
      return;
    }
    if (!losses.computeIfAbsent(other, _ -> loss).isCertain()) {
      controlPlane.expel(other);
    }
    for (LocalMember member : List.copyOf(members.values())) {
      member.lost(other);
      retireIfOver(member.view);
    }
    lossesHandled.set(other);
    observer.changed();
  }

  /** Returns the communicators that are open here. */
  List<MembershipView> views() {
    return members.values().stream().map(member -> member.view).toList();
  }

  @Nullable PeerLoss loss(int jobRank) {
    return losses.isEmpty() ? null : losses.get(jobRank);
  }

  LocalMember open(MembershipView view) {
    LocalMember member = new LocalMember(view);
    members.put(view.id, member);
    latestWorld = view.isWorld ? view : latestWorld;
    if (view.voters < view.size) {
      admissions.opened(view);
    }
    for (Early each : Objects.requireNonNullElse(early.remove(view.id), List.<Early>of())) {
      member.received(each.from, each.message);
    }
    member.view.watchPeers();
    if (ending != null) {
      member.view.failOwn(ending);
    }
    return member;
  }

  void retireIfOver(MembershipView view) {
    if (view.isOver() && members.remove(view.id) != null) {
      departed.put(view.id, view.leaveMessage());
      trim(departed);
      observer.retired(view);
      // Otherwise a member that has not left may still ask for a shared object.
      if (view.coordinator() == view.rank || view.hasFailed()) {
        controlPlane.unshare(view.id);
      }
      if (view.isWorld && directory.hasGrown()) {
        forgetFormerRanks();
      }
    }
  }

  /** Keeps a job that replaces ranks for ever from growing. */
  private void forgetFormerRanks() {
    List<MembershipView> kept = new ArrayList<>(views());
    kept.add(latestWorld());
    for (int other : directory.jobRanks()) {
      if (kept.stream().allMatch(view -> view.rankOf(other) < 0)) {
        admissions.forget(directory.entry(other));
        directory.remove(other);
        controlPlane.forget(other);
        losses.remove(other);
        lossesHandled.clear(other);
      }
    }
  }

  private static void trim(SequencedMap<Long, ?> remembered) {
    if (remembered.size() > MOST_REMEMBERED) {
      remembered.pollFirstEntry();
    }
  }

  /** Waits for the coordinators to acknowledge this rank's leaving, and then for other members. */
  private final class Closing implements PendingCall<Boolean> {
    private long deadline = now() + AWAIT_ACKNOWLEDGEMENT;
    private boolean acknowledged;

    @Override
    public @Nullable Boolean poll() {
      if (!acknowledged && isWaitOver(MembershipView::isLeaveAcknowledged)) {
        acknowledged = true;
        deadline = now() + AWAIT_OTHERS;
      }
      return (acknowledged && isWaitOver(MembershipView::isOver)) ? Boolean.TRUE : null;
    }

    @Override
    public long pollNanos() {
      return deadline - now();
    }

    private boolean isWaitOver(Predicate<MembershipView> done) {
      return pollNanos() <= 0 || views().stream().allMatch(done);
    }
  }
}
