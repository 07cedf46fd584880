package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Succession;
import io.ccl.runtime.net.Warnings;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The survivors' agreement on who they are, and who joins them: single-decree Paxos, with leaders'
 * ranks as ballots.
 *
 * <p>Each survivor sends a promise to the lowest member that it does not know to be gone. It then
 * follows that leader, and never returns to an earlier one. The leader waits until every member
 * follows it or is gone. If a follower has accepted a proposal, which may have been decided, the
 * leader repeats the latest such proposal. Otherwise it proposes its followers, and the newcomers
 * that their promises name. It decides once they have all accepted.
 *
 * <p>A quorum is more than half of the members that are not certainly gone. So the two sides of a
 * partition never both have one, while one rank may outlive the death of all others. Newcomers
 * count neither for nor against it, so one that falls silent cannot stop the job.
 */
final class ShrinkProtocol {
  /** How often promises and pings are repeated. */
  static final long REPEAT = MILLISECONDS.toNanos(100);

  /** After a silent leader, this many next ones are watched, so that their timeouts overlap. */
  private static final int MOST_LEADERS_WATCHED = 64;

  /** The abort that ends this rank's shrink, if there has been one. */
  @Nullable CclException abandoned;

  private final MembershipView view;

  // As a follower.
  private boolean admits;
  private Succession accepted = Succession.NONE;
  private int acceptedFrom;
  private int followed = -1;
  private @Nullable String noQuorum;
  private long followedAt;
  private long promisedAt;

  /** When a leader first pinged this rank for a promise that it had not made. */
  private @Nullable Long awaitedSince;

  /** Whether it then took so long that the others may have decided without it. */
  private boolean wasLate;

  /**
   * Members lost after this rank was late, or after an earlier leader fell silent. They may have
   * been part of another quorum, so they count as silent unless they had promised to follow this
   * rank.
   */
  private final BitSet doubted = new BitSet();

  // As a leader.
  private final BitSet followers = new BitSet();
  private final BitSet acceptors = new BitSet();
  private final Map<Integer, List<Roster.Entry>> applicants = new TreeMap<>();
  private Succession inherited = Succession.NONE;
  private int inheritedFrom = -1;
  private @Nullable Succession proposal;
  private long waitedNanos;
  private long ledAt;
  private long pingedAt;

  ShrinkProtocol(MembershipView view) {
    this.view = view;
    this.ledAt = view.job.now();
    this.pingedAt = ledAt - REPEAT;
  }

  void begin(boolean admitsNewcomers) {
    admits = admitsNewcomers;
    checkLateness();
    followedAt = view.job.now();
    promisedAt = followedAt - REPEAT;
    noQuorum = null;
  }

  /** Returns the next members, who include this rank, or null if they are not decided yet. */
  @Nullable Succession poll() {
    BitSet survivors = view.outcome().survivors();
    if (survivors.isEmpty()) {
      followLeader();
      return null;
    }
    if (!survivors.get(view.rank)) {
      throw new CclException(
          (RankSets.words(survivors) + " went on without rank " + view.rank)
              + ", which was too late or cut off",
          view.failure());
    }
    return view.outcome();
  }

  private void followLeader() {
    long now = view.job.now();
    int leader = leader();
    followedAt = leader == followed ? followedAt : now;
    if (noQuorum != null) {
      throw new CclException(noQuorum, view.failure());
    }
    if (abandoned != null) {
      throw abandoned;
    }
    if (view.isLeaving()) {
      throw new CclException("the communicator was closed while it was shrinking");
    }
    Optional<String> shortage = view.job.controlPlane.lastingShortage();
    if (shortage.isPresent()) {
      throw new CclException("cannot shrink: rank " + view.rank + " " + shortage.get());
    }
    // A silent leader and then a silent follower may each take a heartbeat timeout to show.
    long limit = 2 * view.job.policy.shrinkPatienceNanos() + 3 * view.job.policy.silenceNanos();
    if (now - followedAt > limit) {
      String text = "shrink waited " + Warnings.words(limit) + " for " + view.name(leader);
      throw FailureCause.blaming(FailureCause.Kind.TIMEOUT, leader, text).toException();
    }
    if (leader != followed || now - promisedAt >= REPEAT) {
      promisedAt = now;
      promise(leader);
    }
  }

  void received(int from, ControlMessage.Promise promise) {
    if (leader() != view.rank) {
      // The follower knows that the earlier leaders are gone. A ping lets this rank find out too.
      view.send(leader(), new ControlMessage.Ping());
    }
    if (proposal != null && !acceptors.get(from)) {
      view.send(from, new ControlMessage.Propose(proposal));
    }
    followers.set(from);
    applicants.put(from, promise.applicants());
    if (proposal == null && !promise.accepted().isNone() && promise.proposer() > inheritedFrom) {
      inherited = promise.accepted();
      inheritedFrom = promise.proposer();
    }
    lead();
  }

  void received(int from, ControlMessage.Propose propose) {
    if (from == followed) {
      accepted = propose.value();
      acceptedFrom = from;
      view.send(from, new ControlMessage.Accept());
    }
  }

  void received(int from, ControlMessage.NoQuorum message) {
    if (from == followed) {
      noQuorum = message.explanation();
    }
  }

  void pingedBy(int from) {
    view.tellFailure(from);
    if (from < view.rank && followed < 0 && awaitedSince == null) {
      awaitedSince = view.job.now();
    }
  }

  void lost(int member) {
    checkLateness();
    doubted.set(member, wasLate || IntStream.range(0, view.rank).anyMatch(this::isSilent));
    if (view.hasFailed() && view.outcome().isNone() && !view.isLeaving()) {
      // A rank that is slow to shrink must still notice if it is cut off from the next leader.
      view.watch(leader());
    }
    lead();
  }

  void acceptedBy(int from) {
    acceptors.set(from);
    lead();
  }

  /** Takes the leader's next step, if this rank is one. It need not itself be shrinking. */
  void lead() {
    if (followers.isEmpty() || !view.outcome().isNone() || leader() != view.rank) {
      return;
    }
    BitSet present = (BitSet) followers.clone();
    followers.stream().filter(view::isGone).forEach(present::clear);
    if (proposal == null && isStillPatient() && pingMissing()) {
      return;
    }
    BitSet unheard = unheard(present);
    if (votes(present) <= votes(unheard)) {
      tell(present, new ControlMessage.NoQuorum(explain(present, unheard)));
      if (proposal == null) {
        followers.clear();
        waitedNanos = 0;
      }
    } else if (proposal == null) {
      proposal = inherited.isNone() ? ownProposal(present) : inherited;
      tell(present, new ControlMessage.Propose(proposal));
    } else if (present.stream().allMatch(acceptors::get)) {
      view.decide(proposal);
      present.or(unheard);
      tell(present, new ControlMessage.Decided(proposal));
      view.job.observer.changed();
    }
  }

  private int votes(BitSet members) {
    return members.get(0, view.voters).cardinality();
  }

  private Succession ownProposal(BitSet present) {
    List<Roster.Entry> offered = applicants.values().stream().flatMap(List::stream).toList();
    return view.job.admissions.propose(view, present, offered);
  }

  /** Adds up the time waited. Promises come often, so a long gap is a pause and is not counted. */
  private boolean isStillPatient() {
    long now = view.job.now();
    waitedNanos += Math.min(now - ledAt, 3 * REPEAT);
    ledAt = now;
    return waitedNanos <= view.job.policy.shrinkPatienceNanos() + 3 * REPEAT;
  }

  /** Takes only half the leader's patience, because its first ping may have been delayed. */
  private void checkLateness() {
    wasLate |=
        followed < 0
            && awaitedSince != null
            && view.job.now() - awaitedSince > view.job.policy.shrinkPatienceNanos() / 2;
  }

  private void promise(int leader) {
    followed = leader;
    List<Roster.Entry> offered = admits ? view.job.admissions.applicants() : List.of();
    view.send(leader, new ControlMessage.Promise(accepted, acceptedFrom, offered));
    if (leader > 0 && isSilent(leader - 1)) {
      for (int next = leader; next < Math.min(view.size, leader + MOST_LEADERS_WATCHED); next++) {
        view.watch(next);
      }
    }
  }

  private boolean isSilent(int member) {
    PeerLoss loss = view.loss(member);
    return loss != null && !loss.isCertain();
  }

  private int leader() {
    int leader = Math.max(0, followed);
    while (leader != view.rank && view.isGone(leader)) {
      leader++;
    }
    return leader;
  }

  /** Pings the members that neither follow nor are gone, and returns whether there are any. */
  private boolean pingMissing() {
    long now = view.job.now();
    boolean due = now - pingedAt >= REPEAT;
    pingedAt = due ? now : pingedAt;
    boolean any = false;
    for (int member = 0; member < view.size && (due || !any); member++) {
      if (!followers.get(member) && !view.isGone(member)) {
        any = true;
        if (due) {
          view.send(member, new ControlMessage.Ping());
          tellNewcomerOfLostLeaders(member);
        }
      }
    }
    return any;
  }

  /** A newcomer has only begun to watch them, and would find out after this leader's patience. */
  private void tellNewcomerOfLostLeaders(int member) {
    for (int earlier = 0; member >= view.voters && earlier < view.rank; earlier++) {
      PeerLoss loss = view.loss(earlier);
      if (loss != null && !loss.isOrderly()) {
        view.send(member, new ControlMessage.PeerLost(view.causeOfLoss(earlier, loss)));
      }
    }
  }

  /** Returns the members that are not present, and yet may be running. */
  private BitSet unheard(BitSet present) {
    BitSet unheard = new BitSet();
    for (int member = 0; member < view.size; member++) {
      PeerLoss loss = view.loss(member);
      boolean inDoubt = doubted.get(member) && !followers.get(member);
      boolean certainlyEnded = loss != null && loss.isCertain() && !inDoubt;
      unheard.set(member, !present.get(member) && !view.hasLeft(member) && !certainlyEnded);
    }
    return unheard;
  }

  private void tell(BitSet members, ControlMessage message) {
    members.stream().forEach(member -> view.send(member, message));
  }

  private String explain(BitSet present, BitSet unheard) {
    if (votes(present) == 0) {
      return "cannot join the job: the ranks that admitted this process are gone or out of reach";
    }
    return ("cannot shrink to " + RankSets.words(present) + ": that is no majority, and ")
        + (RankSets.words(unheard) + " may still be running, paused or beyond a partition.")
        + " Restart the job";
  }
}
