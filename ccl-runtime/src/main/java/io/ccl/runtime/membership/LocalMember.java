package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Succession;
import io.ccl.runtime.trace.Stamps;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The state machine of one communicator: passes each event to the part that handles it. */
final class LocalMember {
  /**
   * Takes the place of the call's number in the id of a membership that a shrink makes. Subgroups
   * take the numbers below it.
   */
  private static final long SHRINK = -1;

  final MembershipView view;
  final ControlGather gathers;
  final Signals signals;
  final Watchdog watchdog;
  final ShrinkProtocol shrink;

  /** The membership that a split or a shrink is opening, which an abort must reach too. */
  @Nullable LocalMember openingChild;

  /** The successor that a reconfiguration which ran out of time has left, for the next to go on. */
  @Nullable LocalMember unfinished;

  private final RankJob job;
  private final Map<List<Integer>, Long> subgroupCounts = new HashMap<>();
  private @Nullable MismatchDetector mismatches;
  private @Nullable LocalMember successor;

  LocalMember(MembershipView view) {
    this.view = view;
    this.job = view.job;
    this.gathers = new ControlGather(view);
    this.signals = new Signals(view);
    this.watchdog = new Watchdog(view);
    this.shrink = new ShrinkProtocol(view);
  }

  /** Returns whether the sender waits for the receiver, and so must be told if it has moved on. */
  static boolean expectsAnswer(ControlMessage message) {
    return message instanceof ControlMessage.Promise
        || message instanceof ControlMessage.Ping
        || message instanceof ControlMessage.Propose
        || message instanceof ControlMessage.GatherPart;
  }

  LocalMember split(List<Integer> ranks) {
    return child(view.log.latest(), ranks, List.of(), view.names.ofChild(view.log));
  }

  LocalMember subgroup(List<Integer> ranks) {
    long count = subgroupCounts.merge(ranks, 1L, Long::sum);
    return child(SHRINK - count, ranks, List.of(), view.names.ofMethod("subgroup"));
  }

  /** {@code admits} says whether this rank offers its applicants to the leader. */
  void beginShrink(boolean admits) {
    if (successor == null) {
      view.fail(view.blame(view.rank, "is shrinking the communicator"));
      shrink.begin(admits && view.isWorld && view.voters == view.size);
    } else if (!successor.view.hasFailed()) {
      throw new IllegalStateException("this communicator has been shrunk or reconfigured already");
    }
  }

  /** Takes a step of the shrink, and returns the next membership once the survivors have agreed. */
  @Nullable LocalMember pollSuccessor(String method) {
    Succession next = successor == null ? shrink.poll() : null;
    if (next != null) {
      next.newcomers().forEach(job.directory::add);
      successor =
          child(
              SHRINK,
              RankSets.list(next.survivors()),
              next.newcomers(),
              view.names.ofMethod(method));
      successor.view.isReconfiguring = true;
    }
    return successor;
  }

  void abort(CclException cause) {
    view.failOwn(cause);
    shrink.abandoned = cause;
    job.observer.changed();
    if (openingChild != null) {
      openingChild.abort(cause);
    }
  }

  void leave() {
    if (unfinished != null) {
      unfinished.leave();
    }
    view.leave();
    signals.close();
    // Whoever still refers to a closed communicator must not keep all its successors in memory.
    successor = null;
    openingChild = null;
    unfinished = null;
    if (view.equals(job.latestWorld())) {
      // A rank that stays in the job for its other communicators can admit nobody.
      job.controlPlane.listenForGuests(List.of());
    }
    job.retireIfOver(view);
    job.observer.changed();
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
    if (!view.outcome().isNone() && expectsAnswer(message)) {
      view.send(from, new ControlMessage.Decided(view.outcome()));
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
      case ControlMessage.Decided it -> view.decide(it.value());
      case ControlMessage.NoQuorum it -> shrink.received(from, it);
      case ControlMessage.Signal it -> signals.received(it);
      case ControlMessage.Ping _ -> shrink.pingedBy(from);
      case ControlMessage.Blocked _, ControlMessage.Deadlock _ ->
          throw new IllegalStateException("RankJob handles this message");
    }
  }

  void lost(int jobRank) {
    int member = view.rankOf(jobRank);
    if (member >= 0) {
      view.lost(member);
      shrink.lost(member);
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

  private LocalMember child(
      long callNumber, List<Integer> ranks, List<Roster.Member> newcomers, CallNames names) {
    int index = ranks.indexOf(view.rank);
    if (index < 0) {
      throw new IllegalArgumentException("rank " + view.rank + " is not among " + ranks);
    }
    long id = Stamps.mix(view.id, callNumber);
    int[] jobRanks = new int[ranks.size() + newcomers.size()];
    for (int i = 0; i < jobRanks.length; i++) {
      jobRanks[i] =
          i < ranks.size() ? view.jobRank(ranks.get(i)) : newcomers.get(i - ranks.size()).jobRank();
      id = Stamps.mix(id, jobRanks[i]);
    }
    boolean isWorld = view.isWorld && callNumber == SHRINK;
    openingChild =
        job.open(new MembershipView(job, id, jobRanks, index, ranks.size(), isWorld, names));
    return openingChild;
  }
}
