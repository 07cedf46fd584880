package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Warnings;
import java.util.BitSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The survivors' agreement on who they are: single-decree Paxos, with a leader's rank as its
 * ballot.
 *
 * <p>Each survivor follows the lowest member that it does not know to be gone, and never returns to
 * an earlier one. The leader waits until every member follows or is gone. It proposes what the
 * latest earlier leader did, which may have been decided, or else its followers; and it decides
 * once they have accepted. A quorum is more than half of the members that are not certainly gone,
 * so the two sides of a partition never both have one, while one rank may outlive the death of all
 * others.
 */
final class ShrinkProtocol {
  private static final long REPEAT = MILLISECONDS.toNanos(100);

  /** After a silence, later leaders are called at once rather than each waited out in turn. */
  private static final int MOST_LEADERS_WATCHED = 64;

  private final MembershipView view;

  // As a follower.
  private BitSet accepted = new BitSet();
  private int acceptedFrom;
  private int followed = -1;
  private @Nullable String noQuorum;
  private @Nullable CclException abandoned;

  // As a leader.
  private final BitSet followers = new BitSet();
  private final BitSet acceptors = new BitSet();
  private BitSet inherited = new BitSet();
  private int inheritedFrom = -1;
  private @Nullable BitSet proposal;
  private long waitedNanos;
  private long ledAt = System.nanoTime();
  private long pingedAt = System.nanoTime() - REPEAT;

  ShrinkProtocol(MembershipView view) {
    this.view = view;
  }

  /** Returns the survivors, who include this rank. */
  BitSet agree() {
    // A silent leader and then a silent follower may each take the heartbeat's time to show.
    long limit = 2 * view.job.policy.shrinkPatienceNanos() + 3 * view.job.policy.silenceNanos();
    long startedAt = System.nanoTime();
    long sentAt = startedAt - REPEAT;
    noQuorum = null;
    while (view.survivors().isEmpty()) {
      long now = System.nanoTime();
      int leader = leader();
      startedAt = leader == followed ? startedAt : now;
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
      if (now - startedAt > limit) {
        String text = "shrink waited " + Warnings.words(limit) + " for " + view.name(leader);
        throw FailureCause.blaming(FailureCause.Kind.TIMEOUT, leader, text).toException();
      }
      if (leader != followed || now - sentAt >= REPEAT) {
        sentAt = now;
        follow(leader);
      }
      if (!view.await(REPEAT)) {
        throw new CclException("rank " + view.rank + " was interrupted while shrinking");
      }
    }
    if (!view.survivors().get(view.rank)) {
      throw new CclException(
          (RankSets.words(view.survivors()) + " went on without rank " + view.rank)
              + ", which was too late or cut off",
          view.failure());
    }
    return view.survivors();
  }

  /** Ends an {@link #agree} that is waiting or about to start, until {@link #resume}. */
  void abandon(CclException cause) {
    abandoned = cause;
    view.job.wake();
  }

  void resume() {
    abandoned = null;
  }

  void received(int from, ControlMessage.Promise follow) {
    if (leader() != view.rank) {
      // The follower knows the earlier leaders to be gone, and this rank may never have asked.
      view.send(leader(), new ControlMessage.Ping());
    }
    if (proposal != null && !acceptors.get(from)) {
      view.send(from, new ControlMessage.Propose(proposal));
    }
    followers.set(from);
    if (proposal == null && !follow.accepted().isEmpty() && follow.proposer() > inheritedFrom) {
      inherited = follow.accepted();
      inheritedFrom = follow.proposer();
    }
    lead();
  }

  void received(int from, ControlMessage.Propose propose) {
    if (from == followed) {
      accepted = propose.survivors();
      acceptedFrom = from;
      view.send(from, new ControlMessage.Accept());
    }
  }

  void received(int from, ControlMessage.NoQuorum message) {
    if (from == followed) {
      noQuorum = message.explanation();
    }
  }

  void acceptedBy(int from) {
    acceptors.set(from);
    lead();
  }

  /** Takes the leader's next step, if this rank is one. It need not itself be shrinking. */
  void lead() {
    if (followers.isEmpty() || !view.survivors().isEmpty() || leader() != view.rank) {
      return;
    }
    BitSet present = (BitSet) followers.clone();
    followers.stream().filter(view::isGone).forEach(present::clear);
    if (proposal == null && isStillPatient() && pingMissing()) {
      return;
    }
    BitSet unheard = unheard(present);
    if (present.cardinality() <= unheard.cardinality()) {
      tell(present, new ControlMessage.NoQuorum(explain(present, unheard)));
      if (proposal == null) {
        followers.clear();
        waitedNanos = 0;
      }
    } else if (proposal == null) {
      proposal = inherited.isEmpty() ? present : inherited;
      tell(present, new ControlMessage.Propose(proposal));
    } else if (present.stream().allMatch(acceptors::get)) {
      view.decide(proposal);
      present.or(unheard);
      tell(present, new ControlMessage.Decided(proposal));
      view.job.wake();
    }
  }

  /** Followers call often, so a long gap was before this rank led, or was a pause of its own. */
  private boolean isStillPatient() {
    long now = System.nanoTime();
    waitedNanos += Math.min(now - ledAt, 3 * REPEAT);
    ledAt = now;
    return waitedNanos <= view.job.policy.shrinkPatienceNanos() + 3 * REPEAT;
  }

  private void follow(int leader) {
    followed = leader;
    view.send(leader, new ControlMessage.Promise(accepted, acceptedFrom));
    PeerLoss ofPredecessor = leader == 0 ? null : view.loss(leader - 1);
    if (ofPredecessor != null && !ofPredecessor.isCertain()) {
      for (int next = leader; next < Math.min(view.size, leader + MOST_LEADERS_WATCHED); next++) {
        view.watch(next);
      }
    }
  }

  private int leader() {
    int leader = Math.max(0, followed);
    while (leader != view.rank && view.isGone(leader)) {
      leader++;
    }
    return leader;
  }

  /** Asks after the members that neither follow nor are gone, and returns whether there are any. */
  private boolean pingMissing() {
    long now = System.nanoTime();
    boolean due = now - pingedAt >= REPEAT;
    pingedAt = due ? now : pingedAt;
    boolean any = false;
    for (int member = 0; member < view.size && (due || !any); member++) {
      if (!followers.get(member) && !view.isGone(member)) {
        any = true;
        if (due) {
          view.send(member, new ControlMessage.Ping());
        }
      }
    }
    return any;
  }

  /** Returns the members that are not present, and yet may be running. */
  private BitSet unheard(BitSet present) {
    BitSet unheard = new BitSet();
    for (int member = 0; member < view.size; member++) {
      PeerLoss loss = view.loss(member);
      boolean certainlyGone = view.hasLeft(member) || (loss != null && loss.isCertain());
      unheard.set(member, !present.get(member) && !certainlyGone);
    }
    return unheard;
  }

  private void tell(BitSet members, ControlMessage message) {
    members.stream().forEach(member -> view.send(member, message));
  }

  private static String explain(BitSet present, BitSet unheard) {
    return ("cannot shrink to " + RankSets.words(present) + ": that is no majority, and ")
        + (RankSets.words(unheard) + " may still be running, paused or beyond a partition.")
        + " Restart the job";
  }
}
