package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Step;
import java.util.BitSet;
import java.util.List;

/** Checks a round's transfers against the contract of {@link Round}. */
final class RoundRules {
  private RoundRules() {}

  /**
   * Returns whether a receive writes what a send reads.
   *
   * @throws IllegalStateException if the transfers cannot share a round
   */
  static boolean check(List<Step> sends, List<Step> receives, int rank, Aliasing aliasing) {
    checkPeers(sends, rank);
    checkPeers(receives, rank);
    if (receives.size() == 1) {
      Step receive = receives.getFirst();
      boolean overwrites = false;
      for (Step send : sends) {
        if (aliasing.overlap(source(send), target(receive))) {
          require(receive.kind() != Step.Kind.RECEIVE, "a plain receive overwrites a send");
          require(aliasing.same(source(send), target(receive)), "a send is partly overwritten");
          overwrites = true;
        }
      }
      return overwrites;
    }
    if (!receives.isEmpty()) {
      checkSeveralReceives(sends, receives, aliasing);
    }
    return false;
  }

  private static void checkSeveralReceives(
      List<Step> sends, List<Step> receives, Aliasing aliasing) {
    RangeSet sent = new RangeSet(aliasing);
    for (Step send : sends) {
      sent.add(source(send));
    }
    RangeSet used = new RangeSet(aliasing);
    for (Step receive : receives) {
      require(!sent.overlaps(target(receive)), "one of several receives overwrites a send");
      if (receive.kind() == Step.Kind.RECEIVE) {
        require(!used.overlaps(target(receive)), "a plain receive overwrites an earlier receive");
      } else {
        used.add(source(receive));
      }
      used.add(target(receive));
    }
  }

  private static void checkPeers(List<Step> transfers, int rank) {
    BitSet seen = new BitSet();
    for (Step transfer : transfers) {
      require(transfer.peer() != rank, "a rank is its own peer");
      require(!seen.get(transfer.peer()), "a peer appears twice");
      seen.set(transfer.peer());
    }
  }

  private static Range source(Step step) {
    return new Range(step.source(), step.sourceOffset(), step.count());
  }

  private static Range target(Step step) {
    return new Range(step.target(), step.targetOffset(), step.count());
  }

  static void require(boolean rule, String violation) {
    if (!rule) {
      throw new IllegalStateException("illegal schedule: " + violation);
    }
  }
}
