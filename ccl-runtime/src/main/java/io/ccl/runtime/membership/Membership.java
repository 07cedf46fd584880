package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.internal.Totals;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.TraceWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's membership of a communicator: the thread-safe, blocking wrapper of its {@link
 * LocalMember} state machine. Ranks are numbered within the communicator. Every wait here has a
 * deadline and ends on an interrupt.
 */
public final class Membership {
  final MembershipView view;
  private final Job job;
  private final ControlLock lock;
  private final LocalMember member;
  private volatile int @Nullable [] hosts;

  Membership(Job job, LocalMember member) {
    this.job = job;
    this.lock = job.lock;
    this.member = member;
    this.view = member.view;
  }

  public int rank() {
    return view.rank;
  }

  public int size() {
    return view.size;
  }

  /** Returns a number that is equal for exactly the ranks that share a host. */
  public int host(int rank) {
    int[] known = hosts;
    if (known == null) {
      known = new int[view.size];
      Map<Long, Integer> numbers = new HashMap<>();
      for (int each = 0; each < known.length; each++) {
        long host = view.job.directory.entry(view.jobRank(each)).host();
        known[each] = numbers.computeIfAbsent(host, _ -> numbers.size());
      }
      hosts = known;
    }
    return known[rank];
  }

  /** Returns the job rank of each member. */
  public List<Integer> jobRanks() {
    return view.jobRanks();
  }

  /** Returns whether it is the first world or one of its successors, which alone can grow. */
  public boolean isWorld() {
    return view.isWorld;
  }

  /** Returns how many newcomers wait at this rank for whom there is room. It takes no lock. */
  public int admissible() {
    return view.job.admissions.admissible(view);
  }

  public Totals totals() {
    return view.totals;
  }

  public String name() {
    return view.names.name;
  }

  public void setName(String name) {
    view.names.name = name;
  }

  public Duration timeout() {
    return lock.call(() -> Duration.ofNanos(view.timeoutNanos));
  }

  public void setTimeout(Duration timeout) {
    try (var _ = lock.hold()) {
      view.timeoutNanos = FailurePolicy.nanos(timeout);
    }
  }

  /** Sets what is told of the first failure. It runs under the control lock, and must not wait. */
  public void setFailureListener(Consumer<CclException> listener) {
    try (var _ = lock.hold()) {
      view.failureListener = listener;
      CclException earlier = view.failure();
      if (earlier != null && !view.isReconfiguring) {
        listener.accept(earlier);
      }
    }
  }

  /** Takes over the name, the timeout and the totals of the membership that this one succeeds. */
  public void inherit(Membership predecessor) {
    try (var _ = lock.hold()) {
      view.names.name = predecessor.view.names.name;
      view.timeoutNanos = predecessor.view.timeoutNanos;
      view.totals = predecessor.view.totals;
    }
  }

  /** Keeps the abort that a reconfiguration is about to cause from being reported as a failure. */
  public void expectReconfiguration() {
    try (var _ = lock.hold()) {
      view.isReconfiguring = true;
    }
  }

  /** Returns 32 bytes known to the members alone, different for each communicator. */
  public byte[] secret() {
    return view.job.directory.secret(view.id);
  }

  /** Returns the log that the engine writes, and that the coordinator compares between ranks. */
  public CallLog calls() {
    return view.log;
  }

  /**
   * Gathers up to {@code Group.MAX_GATHER_BYTES} from each of these ranks, which include this one,
   * in the list's order. The ranks' n-th calls with an equal list match each other.
   */
  public List<byte[]> allGather(List<Integer> ranks, byte[] contribution) {
    return lock.call(() -> await(member.gathers.allGather(ranks, contribution)));
  }

  /** Waits, for up to this communicator's own timeout, until all members of a subgroup are here. */
  public void meetSubgroup(List<Integer> ranks) {
    List<byte[]> _ = lock.call(() -> await(member.gathers.meetSubgroup(ranks)));
  }

  /** Sends bytes to a member's listener for the transport of this label. It does not wait. */
  public void signal(int rank, String label, byte[] bytes) {
    try (var _ = lock.hold()) {
      member.signals.send(rank, label, bytes);
    }
  }

  /** Sets what gets the signals for a label. It runs under the control lock, and must not wait. */
  public void onSignal(String label, BiConsumer<Integer, byte[]> listener) {
    try (var _ = lock.hold()) {
      member.signals.listen(label, listener);
    }
  }

  /** Returns an object that members share under an equal key, if they are threads of one run. */
  public <V> Optional<V> shared(Object key, Class<V> type, Supplier<V> factory) {
    return view.job.controlPlane.shared(view.id, key, type, factory);
  }

  /** Returns the first failure, here or on any member. It costs one volatile read. */
  public @Nullable CclException failure() {
    return view.failure();
  }

  /**
   * Fails the communicator on all members, unless it has failed, and returns the first failure.
   * Peers get a mismatch or a timeout as such, and anything else as this rank's failure. It never
   * throws, even if the heap is full.
   */
  public CclException fail(Throwable cause) {
    try (var _ = lock.hold()) {
      return view.failOwn(cause);
    }
  }

  /** Returns the error to throw. The JDK wraps an {@code OutOfMemoryError} that ends linking. */
  public static Error unwrap(Error error) {
    Throwable cause = error;
    for (int depth = 0; depth < 3 && cause.getCause() != null; depth++) {
      cause = cause.getCause();
    }
    boolean fromLinking = error instanceof LinkageError || error instanceof InternalError;
    return fromLinking && cause instanceof OutOfMemoryError noMemory ? noMemory : error;
  }

  /** Fails the communicator, blaming a peer. The text follows the peer's name in the message. */
  public CclException blame(int peer, String what) {
    return lock.call(() -> view.fail(view.blame(peer, what)));
  }

  /** Waits, for a few seconds at most, until the traces of this rank's failures are written. */
  public void awaitTraces() {
    job.traces.await();
  }

  /** Gives later calls a label for errors and warnings. The function counts those calls from 0. */
  public void labelCalls(LongFunction<String> labels) {
    try (var _ = lock.hold()) {
      view.names.labelCallsAfter(view.log.latest(), labels);
    }
  }

  /**
   * Reports a stall. Call it about every 50 ms while the stall lasts; it does not block. It logs
   * warnings, and sets {@link #failure} if calls differ, an awaited rank is gone, or the time is
   * up.
   */
  public void stalled(Stall stall) {
    StallReport late = lock.call(() -> member.watchdog.stalled(stall)).orElse(null);
    lock.call(view.job.blocked::takeNewDeadlock).ifPresent(job::warn);
    if (late != null) {
      String waited = "rank " + view.rank + " has waited " + Warnings.words(stall.nanos());
      job.warn(late.describe(waited) + job.statusHint());
      String ranks = RankSets.words(late.ranks());
      job.events.stalled(view.trace, late.subject(), ranks, late.account(), stall.nanos());
    }
  }

  /** As {@link #stalled}, for a wait with no deadline: only a rank that is gone ends it. */
  public void idle(Stall stall) {
    try (var _ = lock.hold()) {
      member.watchdog.idle(stall);
    }
  }

  /** Finds out, within 2 s, why a fragment from a peer had the wrong stamp; fails with that. */
  public CclException wrongStamp(int peer) {
    return lock.call(() -> await(member.watchdog.wrongStamp(peer)));
  }

  /** Finds out, within 1 s, why the data link to an awaited peer broke; fails with that. */
  public CclException linkBroken(int peer, String evidence) {
    return lock.call(() -> await(member.watchdog.linkBroken(peer, evidence)));
  }

  /** Returns whether a member has closed the communicator, which has not failed. */
  public boolean hasLeft(int rank) {
    try (var _ = lock.hold()) {
      return view.hasLeft(rank) && !view.hasFailed();
    }
  }

  /**
   * Returns the membership of these ranks, in this order. It sends nothing: each of them calls it
   * with the same list during the same collective call.
   */
  public Membership split(List<Integer> ranks) {
    return new Membership(job, lock.call(() -> member.split(ranks)));
  }

  /** As {@link #split}, outside any collective. The n-th calls with an equal list match. */
  public Membership subgroup(List<Integer> ranks) {
    return new Membership(job, lock.call(() -> member.subgroup(ranks)));
  }

  /** As {@link #succeed}, going on from a successor that has failed before the program got it. */
  public Membership succeedAfter(Membership failedSuccessor, Reconfiguration request) {
    try (var _ = lock.hold()) {
      member.unfinished = failedSuccessor.member;
    }
    return succeed(request);
  }

  /** Fails this membership if it has not failed, and returns its successor. */
  public Membership succeed(Reconfiguration request) {
    ShrinkCall call = lock.call(() -> new ShrinkCall(member, request));
    long warningNanos = view.job.policy.warningNanos();
    // A logger must not run under the lock, so the wait stops once to warn.
    PendingCall<Optional<LocalMember>> untilLate =
        call.until(() -> call.lateness(warningNanos) != null);
    Optional<LocalMember> next = lock.call(() -> await(untilLate));
    if (next.isEmpty()) {
      job.warn(lock.call(() -> String.valueOf(call.lateness(warningNanos))));
    }
    return new Membership(job, next.orElseGet(() -> lock.call(() -> await(call))));
  }

  /**
   * As {@link #fail}. It also ends a shrink that is under way, and fails the membership that a
   * split or a shrink is opening.
   */
  public void abort(CclException cause) {
    try (var _ = lock.hold()) {
      member.abort(cause);
    }
  }

  /** Keeps the aborts so far from ending the next shrink. */
  public void allowShrink() {
    try (var _ = lock.hold()) {
      member.shrink.abandoned = null;
    }
  }

  /** Marks the end of a split or a shrink, after which {@link #abort} spares the new membership. */
  public void releaseOffspring() {
    try (var _ = lock.hold()) {
      member.openingChild = null;
    }
  }

  /** Writes the log, and the failure if any, to a new file in the directory. */
  public Path dumpTrace(Path directory) {
    return TraceWriter.write(view.trace, view.failure(), directory);
  }

  /**
   * Waits until the other members are known to agree on all calls so far, or sets {@link #failure}.
   * The engine skips it when the last call has proved as much.
   *
   * @param meanwhile runs every 50 ms or so of the wait, without the lock
   * @return false if a member has left without making them all
   */
  public boolean confirmCalls(Runnable meanwhile) {
    while (!lock.call(() -> await(member.watchdog.confirmBriefly()))) {
      meanwhile.run();
      stalled(member.watchdog.confirmationAsStall());
    }
    return !lock.call(member.watchdog::hasAnyLeftTooSoon);
  }

  /**
   * Tells the others that this rank has closed the communicator, without waiting for an answer.
   * Call it once all data has been flushed. Peers may still finish calls that this rank finished,
   * and receive what it sent.
   */
  public void leave() {
    try (var _ = lock.hold()) {
      member.leave();
    }
  }

  /** Polls a call until it ends. An interrupt fails the communicator, and stays set. */
  private <V> V await(PendingCall<V> call) {
    V result = call.poll();
    while (result == null) {
      try {
        job.awaitChange(call);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        view.interrupted(e);
        call.interrupted(e);
      }
      result = call.poll();
    }
    return result;
  }
}
