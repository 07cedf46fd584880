package io.ccl.runtime.control;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.CclException;
import io.ccl.runtime.control.plane.Loss;
import io.ccl.runtime.control.wire.Cause;
import io.ccl.runtime.control.wire.Note;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.RankSets;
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
final class Shrink {
  private static final long REPEAT = MILLISECONDS.toNanos(100);

  /** After a silence, later leaders are called at once rather than each waited out in turn. */
  private static final int MOST_LEADERS_WATCHED = 64;

  private final Roll roll;

  // As a follower.
  private BitSet accepted = new BitSet();
  private int acceptedFrom;
  private int followed = -1;
  private @Nullable String outnumbered;
  private @Nullable CclException abandoned;

  // As a leader.
  private final BitSet followers = new BitSet();
  private final BitSet acceptors = new BitSet();
  private BitSet inherited = new BitSet();
  private int inheritedFrom = -1;
  private @Nullable BitSet proposal;
  private long waitedNanos;
  private long ledAt = System.nanoTime();
  private long summonedAt = System.nanoTime() - REPEAT;

  Shrink(Roll roll) {
    this.roll = roll;
  }

  /** Returns the survivors, who include this rank. */
  BitSet agree() {
    // A silent leader and then a silent follower may each take the heartbeat's time to show.
    long limit = 2 * roll.job.policy.shrinkPatienceNanos() + 3 * roll.job.policy.silenceNanos();
    long startedAt = System.nanoTime();
    long sentAt = startedAt - REPEAT;
    outnumbered = null;
    while (roll.survivors().isEmpty()) {
      long now = System.nanoTime();
      int leader = leader();
      startedAt = leader == followed ? startedAt : now;
      if (outnumbered != null) {
        throw new CclException(outnumbered, roll.failure());
      }
      if (abandoned != null) {
        throw abandoned;
      }
      if (roll.isLeaving()) {
        throw new CclException("the communicator was closed while it was shrinking");
      }
      Optional<String> shortage = roll.job.plane.lastingShortage();
      if (shortage.isPresent()) {
        throw new CclException("cannot shrink: rank " + roll.rank + " " + shortage.get());
      }
      if (now - startedAt > limit) {
        String text = "shrink waited " + Patience.words(limit) + " for " + roll.name(leader);
        throw Cause.blaming(Cause.Kind.TIMEOUT, leader, text).toException();
      }
      if (leader != followed || now - sentAt >= REPEAT) {
        sentAt = now;
        follow(leader);
      }
      if (!roll.await(REPEAT)) {
        throw new CclException("rank " + roll.rank + " was interrupted while shrinking");
      }
    }
    if (!roll.survivors().get(roll.rank)) {
      throw new CclException(
          (RankSets.words(roll.survivors()) + " went on without rank " + roll.rank)
              + ", which was too late or cut off",
          roll.failure());
    }
    return roll.survivors();
  }

  /** Ends an {@link #agree} that is waiting or about to start, until {@link #resume}. */
  void abandon(CclException cause) {
    abandoned = cause;
    roll.job.wake();
  }

  void resume() {
    abandoned = null;
  }

  void received(int from, Note.Follow follow) {
    if (leader() != roll.rank) {
      // The follower knows the earlier leaders to be gone, and this rank may never have asked.
      roll.send(leader(), new Note.Summon());
    }
    if (proposal != null && !acceptors.get(from)) {
      roll.send(from, new Note.Propose(proposal));
    }
    followers.set(from);
    if (proposal == null && !follow.accepted().isEmpty() && follow.proposer() > inheritedFrom) {
      inherited = follow.accepted();
      inheritedFrom = follow.proposer();
    }
    lead();
  }

  void received(int from, Note.Propose propose) {
    if (from == followed) {
      accepted = propose.survivors();
      acceptedFrom = from;
      roll.send(from, new Note.Accept());
    }
  }

  void received(int from, Note.Outnumbered note) {
    if (from == followed) {
      outnumbered = note.explanation();
    }
  }

  void acceptedBy(int from) {
    acceptors.set(from);
    lead();
  }

  /** Takes the leader's next step, if this rank is one. It need not itself be shrinking. */
  void lead() {
    if (followers.isEmpty() || !roll.survivors().isEmpty() || leader() != roll.rank) {
      return;
    }
    BitSet present = (BitSet) followers.clone();
    followers.stream().filter(roll::isGone).forEach(present::clear);
    if (proposal == null && isStillPatient() && summonMissing()) {
      return;
    }
    BitSet unheard = unheard(present);
    if (present.cardinality() <= unheard.cardinality()) {
      tell(present, new Note.Outnumbered(explain(present, unheard)));
      if (proposal == null) {
        followers.clear();
        waitedNanos = 0;
      }
    } else if (proposal == null) {
      proposal = inherited.isEmpty() ? present : inherited;
      tell(present, new Note.Propose(proposal));
    } else if (present.stream().allMatch(acceptors::get)) {
      roll.decide(proposal);
      present.or(unheard);
      tell(present, new Note.Decided(proposal));
      roll.job.wake();
    }
  }

  /** Followers call often, so a long gap was before this rank led, or was a pause of its own. */
  private boolean isStillPatient() {
    long now = System.nanoTime();
    waitedNanos += Math.min(now - ledAt, 3 * REPEAT);
    ledAt = now;
    return waitedNanos <= roll.job.policy.shrinkPatienceNanos() + 3 * REPEAT;
  }

  private void follow(int leader) {
    followed = leader;
    roll.send(leader, new Note.Follow(accepted, acceptedFrom));
    Loss ofPredecessor = leader == 0 ? null : roll.loss(leader - 1);
    if (ofPredecessor != null && !ofPredecessor.isCertain()) {
      for (int next = leader; next < Math.min(roll.size, leader + MOST_LEADERS_WATCHED); next++) {
        roll.watch(next);
      }
    }
  }

  private int leader() {
    int leader = Math.max(0, followed);
    while (leader != roll.rank && roll.isGone(leader)) {
      leader++;
    }
    return leader;
  }

  /** Asks after the members that neither follow nor are gone, and returns whether there are any. */
  private boolean summonMissing() {
    long now = System.nanoTime();
    boolean due = now - summonedAt >= REPEAT;
    summonedAt = due ? now : summonedAt;
    boolean any = false;
    for (int member = 0; member < roll.size && (due || !any); member++) {
      if (!followers.get(member) && !roll.isGone(member)) {
        any = true;
        if (due) {
          roll.send(member, new Note.Summon());
        }
      }
    }
    return any;
  }

  /** Returns the members that are not present, and yet may be running. */
  private BitSet unheard(BitSet present) {
    BitSet unheard = new BitSet();
    for (int member = 0; member < roll.size; member++) {
      Loss loss = roll.loss(member);
      boolean certainlyGone = roll.hasLeft(member) || (loss != null && loss.isCertain());
      unheard.set(member, !present.get(member) && !certainlyGone);
    }
    return unheard;
  }

  private void tell(BitSet members, Note note) {
    members.stream().forEach(member -> roll.send(member, note));
  }

  private static String explain(BitSet present, BitSet unheard) {
    return ("cannot shrink to " + RankSets.words(present) + ": that is no majority, and ")
        + (RankSets.words(unheard) + " may still be running, paused or beyond a partition.")
        + " Restart the job";
  }
}
