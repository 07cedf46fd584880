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
  private final Watchdog waits;
  private final ShrinkProtocol shrink;

  private @Nullable MismatchDetector survey;
  private @Nullable LocalMember successor;
  private @Nullable LocalMember offspring;

  LocalMember(MembershipView view) {
    this.view = view;
    this.job = view.job;
    this.gathers = new ControlGather(view);
    this.waits = new Watchdog(view);
    this.shrink = new ShrinkProtocol(view);
  }

  /**
   * Returns whether the sender of a note waits for the receiver, and must hear if it has moved on.
   */
  static boolean expectsAnswer(ControlMessage note) {
    return note instanceof ControlMessage.Follow
        || note instanceof ControlMessage.Summon
        || note instanceof ControlMessage.Propose
        || note instanceof ControlMessage.Offer;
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
    return job.cast.entry(view.jobRank(rank)).host();
  }

  @Override
  public byte[] secret() {
    return job.cast.secret(view.id);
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
    return job.plane.shared(view.id, key, type, factory);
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
    Optional<StallWarning> warning = locked(() -> waits.stalled(stall));
    locked(job.blocked::takeNews).ifPresent(Warnings::warn);
    if (warning.isPresent()) {
      warning.get().log();
      job.events.stalled(warning.get());
    }
  }

  @Override
  public CclException wrongStamp(int peer) {
    return locked(() -> waits.wrongStamp(peer));
  }

  @Override
  public CclException linkBroken(int peer, String evidence) {
    return locked(() -> waits.linkBroken(peer, evidence));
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
      if (offspring != null) {
        offspring.abort(cause);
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
      offspring = null;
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
    while (!locked(waits::confirmForAMoment)) {
      meanwhile.run();
      stalled(waits.confirmation());
    }
    return !locked(waits::hasAnyLeftTooSoon);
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

  void received(int fromJobRank, ControlMessage note) {
    int from = view.rankOf(fromJobRank);
    if (from < 0) {
      return;
    }
    if (view.isLeaving() && expectsAnswer(note)) {
      view.send(from, view.goodbye());
      return;
    }
    if (!view.survivors().isEmpty() && expectsAnswer(note)) {
      view.send(from, new ControlMessage.Decided(view.survivors()));
      return;
    }
    switch (note) {
      case ControlMessage.Failed it -> view.receivedFailure(from, it.cause());
      case ControlMessage.Missed it -> view.receivedMiss(from, it.cause());
      case ControlMessage.Goodbye it -> receivedGoodbye(from, it);
      case ControlMessage.Ask it -> survey().asked(from, it);
      case ControlMessage.Report it -> survey().answered(from, it);
      case ControlMessage.Poll it -> view.send(from, waits.report(it.from()));
      case ControlMessage.Standing it -> waits.received(it);
      case ControlMessage.Agreed it -> waits.received(it);
      case ControlMessage.Offer it -> gathers.received(from, it);
      case ControlMessage.Gathered it -> gathers.received(it);
      case ControlMessage.Overdue it -> gathers.received(from, it);
      case ControlMessage.Follow it -> shrink.received(from, it);
      case ControlMessage.Propose it -> shrink.received(from, it);
      case ControlMessage.Accept _ -> shrink.acceptedBy(from);
      case ControlMessage.Decided it -> view.decide(it.survivors());
      case ControlMessage.Outnumbered it -> shrink.received(from, it);
      case ControlMessage.Summon _ -> view.tellFailure(from);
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
      job.plane.unshare(view.id);
    }
  }

  private void receivedGoodbye(int from, ControlMessage.Goodbye goodbye) {
    if (goodbye.rank() < view.size) {
      view.receivedGoodbye(from, goodbye);
      if (view.coordinator() == view.rank) {
        survey().answered(goodbye.rank(), goodbye.last());
      }
      shrink.lead();
    }
  }

  private MismatchDetector survey() {
    if (survey == null) {
      survey = new MismatchDetector(view);
    }
    return survey;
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
    offspring = job.open(id, jobRanks, index, names);
    return offspring;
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
