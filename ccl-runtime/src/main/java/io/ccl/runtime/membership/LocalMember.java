package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.Stamps;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A {@link Membership}: takes the job's monitor, and leaves each matter to its own class. */
final class LocalMember implements Membership {
  private static final long SHRINK = -1;

  final MembershipView view;
  private final RankJob job;
  private final ControlGather gathers;
  private final Watchdog watchdog;
  private final ShrinkProtocol shrink;

  private @Nullable MismatchDetector mismatches;
  private @Nullable LocalMember successor;
  private @Nullable LocalMember openingChild;

  LocalMember(MembershipView view) {
    this.view = view;
    this.job = view.job;
    this.gathers = new ControlGather(view);
    this.watchdog = new Watchdog(view);
    this.shrink = new ShrinkProtocol(view);
  }

  /**
   * Returns whether the sender of a note waits for the receiver, and must hear if it has moved on.
   */
  static boolean expectsAnswer(ControlMessage message) {
    return message instanceof ControlMessage.Promise
        || message instanceof ControlMessage.Ping
        || message instanceof ControlMessage.Propose
        || message instanceof ControlMessage.GatherPart;
  }

  @Override
  public int rank() {
    return view.rank;
  }

  @Override
  public int size() {
    return view.size;
  }

  @Override
  public int host(int rank) {
    return job.directory.entry(view.jobRank(rank)).host();
  }

  @Override
  public byte[] secret() {
    return job.directory.secret(view.id);
  }

  @Override
  public CallLog calls() {
    return view.log;
  }

  @Override
  public List<byte[]> allGather(List<Integer> ranks, byte[] contribution) {
    return locked(() -> gathers.allGather(ranks, contribution));
  }

  @Override
  public <V> Optional<V> shared(Object key, Class<V> type, Supplier<V> factory) {
    return job.controlPlane.shared(view.id, key, type, factory);
  }

  @Override
  public @Nullable CclException failure() {
    return view.failure();
  }

  @Override
  public CclException fail(Throwable cause) {
    job.enter();
    try {
      return view.failOwn(cause);
    } finally {
      job.exit();
    }
  }

  @Override
  public CclException blame(int peer, String what) {
    return locked(
        () ->
            view.fail(
                FailureCause.blaming(FailureCause.Kind.PEER, peer, view.name(peer) + " " + what)));
  }

  @Override
  public void awaitTraces() {
    job.traces.await();
  }

  @Override
  public void labelCalls(LongFunction<String> labels) {
    job.enter();
    try {
      view.names.labelCallsAfter(view.log.latest(), labels);
    } finally {
      job.exit();
    }
  }

  @Override
  public void stalled(Stall stall) {
    Optional<StallWarning> warning = locked(() -> watchdog.stalled(stall));
    locked(job.blocked::takeNewDeadlock).ifPresent(Warnings::warn);
    if (warning.isPresent()) {
      warning.get().log();
      job.events.stalled(warning.get());
    }
  }

  @Override
  public CclException wrongStamp(int peer) {
    return locked(() -> watchdog.wrongStamp(peer));
  }

  @Override
  public CclException linkBroken(int peer, String evidence) {
    return locked(() -> watchdog.linkBroken(peer, evidence));
  }

  @Override
  public boolean hasLeft(int rank) {
    job.enter();
    try {
      return view.hasLeft(rank) && !view.hasFailed();
    } finally {
      job.exit();
    }
  }

  @Override
  public Membership split(List<Integer> ranks) {
    return locked(() -> child(view.log.latest(), ranks, view.names.ofChild(view.log)));
  }

  @Override
  public Membership shrink() {
    return locked(this::shrinkUntilWhole);
  }

  @Override
  public void abort(CclException cause) {
    job.enter();
    try {
      fail(cause);
      shrink.abandon(cause);
      if (openingChild != null) {
        openingChild.abort(cause);
      }
    } finally {
      job.exit();
    }
  }

  @Override
  public void allowShrink() {
    job.enter();
    try {
      shrink.resume();
    } finally {
      job.exit();
    }
  }

  @Override
  public void releaseOffspring() {
    job.enter();
    try {
      openingChild = null;
    } finally {
      job.exit();
    }
  }

  @Override
  public Path dumpTrace(Path directory) {
    return TraceWriter.write(view, view.failure(), directory);
  }

  @Override
  public boolean confirmCalls(Runnable meanwhile) {
    while (!locked(watchdog::confirmForAMoment)) {
      meanwhile.run();
      stalled(watchdog.confirmation());
    }
    return !locked(watchdog::hasAnyLeftTooSoon);
  }

  @Override
  public void leave() {
    job.enter();
    try {
      view.leave();
      job.retireIfOver(this);
      job.wake();
    } finally {
      job.exit();
    }
  }

  void received(int fromJobRank, ControlMessage message) {
    int from = view.rankOf(fromJobRank);
    if (from < 0) {
      return;
    }
    if (view.isLeaving() && expectsAnswer(message)) {
      view.send(from, view.leaveMessage());
      return;
    }
    if (!view.survivors().isEmpty() && expectsAnswer(message)) {
      view.send(from, new ControlMessage.Decided(view.survivors()));
      return;
    }
    switch (message) {
      case ControlMessage.Failed it -> view.receivedFailure(from, it.cause());
      case ControlMessage.PeerLost it -> view.receivedPeerLost(from, it.cause());
      case ControlMessage.Leave it -> receivedLeave(from, it);
      case ControlMessage.CompareCalls it -> mismatches().asked(from, it);
      case ControlMessage.LogReport it -> mismatches().answered(from, it);
      case ControlMessage.LogRequest it -> view.send(from, watchdog.report(it.from()));
      case ControlMessage.GroupStatus it -> watchdog.received(it);
      case ControlMessage.CallsMatch it -> watchdog.received(it);
      case ControlMessage.GatherPart it -> gathers.received(from, it);
      case ControlMessage.GatherResult it -> gathers.received(it);
      case ControlMessage.GatherTimeout it -> gathers.received(from, it);
      case ControlMessage.Promise it -> shrink.received(from, it);
      case ControlMessage.Propose it -> shrink.received(from, it);
      case ControlMessage.Accept _ -> shrink.acceptedBy(from);
      case ControlMessage.Decided it -> view.decide(it.survivors());
      case ControlMessage.NoQuorum it -> shrink.received(from, it);
      case ControlMessage.Ping _ -> view.tellFailure(from);
      case ControlMessage.Blocked _, ControlMessage.Deadlock _ ->
          throw new IllegalStateException("a note for the job");
    }
  }

  void lost(int jobRank) {
    int member = view.rankOf(jobRank);
    if (member >= 0) {
      view.lost(member);
      shrink.lead();
    }
  }

  /** Lets go of what only the members needed, once this one has no more to do with them. */
  void retire() {
    job.events.drain(view);
    // While a member has yet to leave, it may have yet to ask for an object.
    if (view.coordinator() == view.rank || view.hasFailed()) {
      job.controlPlane.unshare(view.id);
    }
  }

  private void receivedLeave(int from, ControlMessage.Leave leave) {
    if (leave.rank() < view.size) {
      view.receivedLeave(from, leave);
      if (view.coordinator() == view.rank) {
        mismatches().answered(leave.rank(), leave.last());
      }
      shrink.lead();
    }
  }

  private MismatchDetector mismatches() {
    if (mismatches == null) {
      mismatches = new MismatchDetector(view);
    }
    return mismatches;
  }

  /** An agreed membership may hold a rank that died meanwhile, and is then shrunk in turn. */
  private LocalMember shrinkUntilWhole() {
    LocalMember next = successor();
    try {
      while (!next.meet()) {
        LocalMember broken = next;
        next = broken.successor();
        broken.leave();
      }
      return next;
    } catch (Throwable e) {
      next.fail(e);
      next.leave();
      throw e;
    }
  }

  /** Returns whether all members have come this far. */
  private boolean meet() {
    BitSet all = new BitSet();
    all.set(0, view.size);
    try {
      gathers.allGather(RankSets.list(all), new byte[0]);
      return true;
    } catch (PeerFailedException | CclTimeoutException e) {
      return false;
    }
  }

  private LocalMember successor() {
    if (successor != null && !successor.view.hasFailed()) {
      throw new IllegalStateException("this communicator has been shrunk already");
    }
    if (successor == null) {
      String text = view.name(view.rank) + " is shrinking the communicator";
      view.fail(FailureCause.blaming(FailureCause.Kind.PEER, view.rank, text));
      successor = child(SHRINK, RankSets.list(shrink.agree()), view.names.ofSuccessor());
    }
    return successor;
  }

  private LocalMember child(long occasion, List<Integer> ranks, CallNames names) {
    int index = ranks.indexOf(view.rank);
    if (index < 0) {
      throw new IllegalArgumentException("rank " + view.rank + " is not among " + ranks);
    }
    long id = Stamps.mix(view.id, occasion);
    int[] jobRanks = new int[ranks.size()];
    for (int i = 0; i < jobRanks.length; i++) {
      jobRanks[i] = view.jobRank(ranks.get(i));
      id = Stamps.mix(id, jobRanks[i]);
    }
    openingChild = job.open(id, jobRanks, index, names);
    return openingChild;
  }

  private <V> V locked(Supplier<V> action) {
    job.enter();
    try {
      return action.get();
    } finally {
      job.exit();
    }
  }
}
