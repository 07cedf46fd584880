package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.concurrent.locks.Condition;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One rank's job: hands notes and losses to the memberships that they concern. */
final class RankJob implements Job, ControlPlane.Listener {
  /** For how many communicators that are not open here, not yet or no more, something is kept. */
  private static final int MOST_REMEMBERED = 1024;

  private static final int MOST_EARLY_MESSAGES = 1 << 16;
  private static final long AWAIT_ACKNOWLEDGEMENT = SECONDS.toNanos(3);

  /** A coordinator that stays this long spares the others finding a new one just to say goodbye. */
  private static final long AWAIT_OTHERS = MILLISECONDS.toNanos(100);

  private record Early(int from, ControlMessage message) {}

  final int rank;
  final JobDirectory directory;
  final ControlPlane controlPlane;
  final FailurePolicy policy;
  final JobEvents events = JobEvents.of(this);
  final BlockedCalls blocked = new BlockedCalls(this);
  final FailureTraces traces = new FailureTraces(this);

  /** Stands for a failure until there is memory to describe it. */
  final CclException heapFull =
      new CclException("a call failed, and the Java heap is too full to say more: raise -Xmx");

  boolean hasSeenFailure;
  private final RankContext context;
  private final Condition changed;
  private final SequencedMap<Long, LocalMember> members = new LinkedHashMap<>();
  private final SequencedMap<Long, List<Early>> early = new LinkedHashMap<>();
  private final SequencedMap<Long, ControlMessage.Leave> departed = new LinkedHashMap<>();
  private final Map<Integer, PeerLoss> losses = new HashMap<>();
  private final BitSet lossesHandled = new BitSet();
  private final ControlLock.Task abortTask = new ControlLock.Task(this::abortForThrown);
  private @Nullable Throwable thrown;
  private @Nullable LocalMember world;
  private @Nullable CclException ending;
  private boolean closed;

  private RankJob(
      int rank,
      JobDirectory directory,
      ControlPlane controlPlane,
      FailurePolicy policy,
      Settings settings) {
    this.rank = rank;
    this.directory = directory;
    this.controlPlane = controlPlane;
    this.policy = policy;
    this.context = directory.context(rank, settings);
    this.changed = controlPlane.lock().newCondition();
  }

  static RankJob start(
      int rank,
      JobDirectory directory,
      ControlPlane controlPlane,
      FailurePolicy policy,
      Settings settings) {
    RankJob job = new RankJob(rank, directory, controlPlane, policy, settings);
    job.enter();
    try {
      job.world = job.open(directory.jobId(), directory.allRanks(), rank, CallNames.ofWorld());
      controlPlane.start(job);
    } finally {
      job.exit();
    }
    job.events.start();
    return job;
  }

  @Override
  public RankContext context() {
    return context;
  }

  @Override
  public Membership world() {
    return Objects.requireNonNull(world);
  }

  @Override
  public void abort(String reason) {
    enter();
    try {
      end(new CclException(reason), "aborted: " + reason);
    } finally {
      exit();
    }
  }

  @Override
  public void abort(Throwable cause) {
    enter();
    try {
      thrown = thrown == null ? cause : thrown;
      controlPlane.lock().later(abortTask);
    } finally {
      exit();
    }
  }

  private void abortForThrown() {
    Throwable cause = Objects.requireNonNull(thrown);
    String reason = CallFormatter.describe(cause);
    end(new CclException(reason, cause), "aborted: " + reason);
  }

  @Override
  public void close() {
    boolean interrupted = Thread.interrupted();
    boolean patient = false;
    enter();
    try {
      if (closed) {
        return;
      }
      closed = true;
      String what = "ended without closing its communicator";
      end(new CclException("rank " + rank + " " + what), what);
      List.copyOf(members.values()).forEach(LocalMember::leave);
      awaitNone(member -> member.view.isUnheard(), AWAIT_ACKNOWLEDGEMENT);
      awaitNone(member -> !member.view.isOver(), AWAIT_OTHERS);
      patient = !hasSeenFailure && !interrupted;
    } catch (InterruptedException e) {
      interrupted = true;
    } catch (VirtualMachineError e) {
      // Closing the plane still tells the peers that this rank has left.
      controlPlane.lock().outOfMemory();
    } finally {
      exit();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    try {
      controlPlane.close(patient);
    } finally {
      events.close();
      traces.await();
    }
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
      retireIfOver(member);
      wake();
    } else if (leave == null) {
      early.putIfAbsent(communicator, new ArrayList<>());
      List<Early> messages = Objects.requireNonNull(early.get(communicator));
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
    if (other == rank || lossesHandled.get(other)) {
      return;
    }
    if (!losses.computeIfAbsent(other, _ -> loss).isCertain()) {
      controlPlane.expel(other);
    }
    for (LocalMember member : List.copyOf(members.values())) {
      member.lost(other);
      retireIfOver(member);
    }
    lossesHandled.set(other);
    wake();
  }

  @Override
  public void broke(Throwable cause) {
    abort(cause);
  }

  /** Returns the communicators that are open here. */
  List<MembershipView> views() {
    return members.values().stream().map(member -> member.view).toList();
  }

  @Nullable PeerLoss loss(int jobRank) {
    return losses.isEmpty() ? null : losses.get(jobRank);
  }

  /** Opens the membership of these ranks of the job, of which this is the one at {@code index}. */
  LocalMember open(long id, int[] jobRanks, int index, CallNames names) {
    LocalMember member = new LocalMember(new MembershipView(this, id, jobRanks, index, names));
    members.put(id, member);
    for (Early each : Objects.requireNonNullElse(early.remove(id), List.<Early>of())) {
      member.received(each.from, each.message);
    }
    member.view.review();
    if (ending != null) {
      member.fail(ending);
    }
    return member;
  }

  void retireIfOver(LocalMember member) {
    if (member.view.isOver() && members.remove(member.view.id) != null) {
      departed.put(member.view.id, member.view.leaveMessage());
      trim(departed);
      member.retire();
    }
  }

  void enter() {
    controlPlane.lock().enter();
  }

  void exit() {
    controlPlane.lock().exit();
  }

  /** Waits for news, for at most this long. It may return with none. */
  void await(long nanos) throws InterruptedException {
    controlPlane.lock().await(changed, nanos);
  }

  void wake() {
    changed.signalAll();
  }

  private void end(CclException cause, String what) {
    ending = ending == null ? cause : ending;
    for (LocalMember member : List.copyOf(members.values())) {
      member.view.abort(cause, what);
    }
  }

  private void awaitNone(Predicate<LocalMember> pending, long nanos) throws InterruptedException {
    long deadline = System.nanoTime() + nanos;
    while (any(pending) && deadline - System.nanoTime() > 0) {
      await(deadline - System.nanoTime());
    }
  }

  private boolean any(Predicate<LocalMember> test) {
    for (LocalMember member : members.values()) {
      if (test.test(member)) {
        return true;
      }
    }
    return false;
  }

  private static void trim(SequencedMap<Long, ?> remembered) {
    if (remembered.size() > MOST_REMEMBERED) {
      remembered.pollFirstEntry();
    }
  }
}
