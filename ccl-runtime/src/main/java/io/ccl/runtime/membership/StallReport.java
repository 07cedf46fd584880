package io.ccl.runtime.membership;

import io.ccl.runtime.net.ControlMessage.RankStatus;
import io.ccl.runtime.net.RankSets;
import java.util.BitSet;
import java.util.List;
import java.util.StringJoiner;

/**
 * The ranks that a stalled call is waiting for.
 *
 * @param subject the wait, such as {@code call 41, allReduce}
 * @param account the ranks, and what each is doing instead
 */
record StallReport(String subject, BitSet ranks, String account) {
  private static final int MOST_STATUSES_SHOWN = 8;

  /** The statuses are empty if the coordinator has not sent any. */
  static StallReport of(MembershipView view, Stall stall, List<RankStatus> statuses) {
    BitSet late = new BitSet();
    for (RankStatus status : statuses) {
      if (stall.inCollective() && (status.latest() < view.log.latest() || !status.answering())) {
        late.or(status.ranks());
      }
    }
    if (statuses.isEmpty() && stall.inCollective()) {
      late.set(view.coordinator());
    }
    late.clear(view.rank);
    if (late.isEmpty()) {
      late.or(RankSets.of(stall.peers()));
    }
    StringJoiner details = new StringJoiner("; ", ": ", "").setEmptyValue("");
    int shown = 0;
    for (RankStatus status : statuses) {
      BitSet here = (BitSet) status.ranks().clone();
      here.and(late);
      if (!here.isEmpty() && shown++ < MOST_STATUSES_SHOWN) {
        details.add(
            here.cardinality() == 1
                ? view.name(here.nextSetBit(0)) + " " + status.activity()
                : "each of " + RankSets.words(here) + " " + status.activity());
      }
    }
    if (statuses.isEmpty() && view.coordinator() != view.rank) {
      details.add(
          view.name(view.coordinator()) + " " + CallFormatter.activity(null, false, view.names));
    }
    String subject =
        stall.inCollective()
            ? view.names.latestCall(view.log)
            : stall.description() + view.names.where();
    return new StallReport(subject, late, RankSets.words(late) + details);
  }

  /** Returns a whole message, given a clause such as {@code rank 1 waited 30 s}. */
  String describe(String waited) {
    return subject + ": " + waited + " for " + account;
  }
}
