package io.ccl.runtime.control;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.calls.CallLog;
import io.ccl.runtime.calls.Stamps;
import io.ccl.runtime.control.wire.Cause;
import io.ccl.runtime.control.wire.Note;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.RankSets;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A {@link Membership}: takes the job's monitor, and leaves each matter to its own class. */
final class Member implements Membership {
  private static final long SHRINK = -1;

  final Roll roll;
  private final RankJob job;
  private final Gathers gathers;
  private final Waits waits;
  private final Shrink shrink;

  private @Nullable Survey survey;
  private @Nullable Member successor;
  private @Nullable Member offspring;

  Member(Roll roll) {
    this.roll = roll;
    this.job = roll.job;
    this.gathers = new Gathers(roll);
    this.waits = new Waits(roll);
    this.shrink = new Shrink(roll);
  }

  /**
   * Returns whether the sender of a note waits for the receiver, and must hear if it has moved on.
   */
  static boolean expectsAnswer(Note note) {
    return note instanceof Note.Follow
        || note instanceof Note.Summon
        || note instanceof Note.Propose
        || note instanceof Note.Offer;
  }

  @Override
  public int rank() {
    return roll.rank;
  }

  @Override
  public int size() {
    return roll.size;
  }

  @Override
  public int host(int rank) {
    return job.cast.entry(roll.jobRank(rank)).host();
  }

  @Override
  public byte[] secret() {
    return job.cast.secret(roll.id);
  }

  @Override
  public CallLog calls() {
    return roll.log;
  }

  @Override
  public List<byte[]> allGather(List<Integer> ranks, byte[] contribution) {
    return locked(() -> gathers.allGather(ranks, contribution));
  }

  @Override
  public <V> Optional<V> shared(Object key, Class<V> type, Supplier<V> factory) {
    return job.plane.shared(roll.id, key, type, factory);
  }

  @Override
  public @Nullable CclException failure() {
    return roll.failure();
  }

  @Override
  public CclException fail(Throwable cause) {
    job.enter();
    try {
      return roll.failOwn(cause);
    } finally {
      job.exit();
    }
  }

  @Override
  public CclException blame(int peer, String what) {
    return locked(
        () -> roll.fail(Cause.blaming(Cause.Kind.PEER, peer, roll.name(peer) + " " + what)));
  }

  @Override
  public void awaitTraces() {
    job.traces.await();
  }

  @Override
  public void labelCalls(LongFunction<String> labels) {
    job.enter();
    try {
      roll.names.labelCallsAfter(roll.log.latest(), labels);
    } finally {
      job.exit();
    }
  }

  @Override
  public void stalled(Stall stall) {
    Optional<Warning> warning = locked(() -> waits.stalled(stall));
    locked(job.blocked::takeNews).ifPresent(Patience::warn);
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
      return roll.hasLeft(rank) && !roll.hasFailed();
    } finally {
      job.exit();
    }
  }

  @Override
  public Membership split(List<Integer> ranks) {
    return locked(() -> child(roll.log.latest(), ranks, roll.names.ofChild(roll.log)));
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
    return Traces.write(roll, roll.failure(), directory);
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
      roll.leave();
      job.retireIfOver(this);
      job.wake();
    } finally {
      job.exit();
    }
  }

  void received(int fromJobRank, Note note) {
    int from = roll.rankOf(fromJobRank);
    if (from < 0) {
      return;
    }
    if (roll.isLeaving() && expectsAnswer(note)) {
      roll.send(from, roll.goodbye());
      return;
    }
    if (!roll.survivors().isEmpty() && expectsAnswer(note)) {
      roll.send(from, new Note.Decided(roll.survivors()));
      return;
    }
    switch (note) {
      case Note.Failed it -> roll.receivedFailure(from, it.cause());
      case Note.Missed it -> roll.receivedMiss(from, it.cause());
      case Note.Goodbye it -> receivedGoodbye(from, it);
      case Note.Ask it -> survey().asked(from, it);
      case Note.Report it -> survey().answered(from, it);
      case Note.Poll it -> roll.send(from, waits.report(it.from()));
      case Note.Standing it -> waits.received(it);
      case Note.Agreed it -> waits.received(it);
      case Note.Offer it -> gathers.received(from, it);
      case Note.Gathered it -> gathers.received(it);
      case Note.Overdue it -> gathers.received(from, it);
      case Note.Follow it -> shrink.received(from, it);
      case Note.Propose it -> shrink.received(from, it);
      case Note.Accept _ -> shrink.acceptedBy(from);
      case Note.Decided it -> roll.decide(it.survivors());
      case Note.Outnumbered it -> shrink.received(from, it);
      case Note.Summon _ -> roll.tellFailure(from);
      case Note.Blocked _, Note.Deadlock _ -> throw new IllegalStateException("a note for the job");
    }
  }

  void lost(int jobRank) {
    int member = roll.rankOf(jobRank);
    if (member >= 0) {
      roll.lost(member);
      shrink.lead();
    }
  }

  /** Lets go of what only the members needed, once this one has no more to do with them. */
  void retire() {
    job.events.drain(roll);
    // While a member has yet to leave, it may have yet to ask for an object.
    if (roll.coordinator() == roll.rank || roll.hasFailed()) {
      job.plane.unshare(roll.id);
    }
  }

  private void receivedGoodbye(int from, Note.Goodbye goodbye) {
    if (goodbye.rank() < roll.size) {
      roll.receivedGoodbye(from, goodbye);
      if (roll.coordinator() == roll.rank) {
        survey().answered(goodbye.rank(), goodbye.last());
      }
      shrink.lead();
    }
  }

  private Survey survey() {
    if (survey == null) {
      survey = new Survey(roll);
    }
    return survey;
  }

  /** An agreed membership may hold a rank that died meanwhile, and is then shrunk in turn. */
  private Member shrinkUntilWhole() {
    Member next = successor();
    try {
      while (!next.meet()) {
        Member broken = next;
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
    all.set(0, roll.size);
    try {
      gathers.allGather(RankSets.list(all), new byte[0]);
      return true;
    } catch (PeerFailedException | CclTimeoutException e) {
      return false;
    }
  }

  private Member successor() {
    if (successor != null && !successor.roll.hasFailed()) {
      throw new IllegalStateException("this communicator has been shrunk already");
    }
    if (successor == null) {
      String text = roll.name(roll.rank) + " is shrinking the communicator";
      roll.fail(Cause.blaming(Cause.Kind.PEER, roll.rank, text));
      successor = child(SHRINK, RankSets.list(shrink.agree()), roll.names.ofSuccessor());
    }
    return successor;
  }

  private Member child(long occasion, List<Integer> ranks, CallNames names) {
    int index = ranks.indexOf(roll.rank);
    if (index < 0) {
      throw new IllegalArgumentException("rank " + roll.rank + " is not among " + ranks);
    }
    long id = Stamps.mix(roll.id, occasion);
    int[] jobRanks = new int[ranks.size()];
    for (int i = 0; i < jobRanks.length; i++) {
      jobRanks[i] = roll.jobRank(ranks.get(i));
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
