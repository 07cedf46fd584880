package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.PeerFailedException;
import io.ccl.runtime.membership.SimulatedFaults.Mix;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Succession;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** What must hold in a simulated run. Processes are numbered as in the simulation. */
final class SimulationChecks {
  private static final long MOST_EVENTS = 50_000_000;
  private static final long LONGEST_RUN = 600 * SECONDS;

  private final MembershipSimulation simulation;
  private final EventQueue events;
  private final Map<Long, Succession> decisions = new HashMap<>();
  private final List<BitSet> worlds = new ArrayList<>();
  private final Map<Integer, Integer> processesByJobRank = new HashMap<>();

  private final Map<Integer, BitSet> finishedIn = new TreeMap<>();

  /** The processes that some rank has counted toward a quorum. */
  private final BitSet voters = new BitSet();

  private long eventCount;
  private boolean over;

  SimulationChecks(MembershipSimulation simulation) {
    this.simulation = simulation;
    this.events = simulation.events;
  }

  void start() {
    events.after(SECONDS / 2, this::checkWaits);
  }

  boolean isOver() {
    return over;
  }

  void countEvent() {
    check(++eventCount < MOST_EVENTS, () -> "a wait does not end: the ranks are in a busy loop");
  }

  /** Every leader that decides a shrink of a communicator decides on the same members. */
  void decided(MembershipView view, Succession next) {
    long communicator = view.id;
    next.survivors().stream().forEach(it -> voters.set(MembershipSimulation.processOf(view, it)));
    Succession first = decisions.computeIfAbsent(communicator, _ -> next);
    check(first.equals(next), () -> "two decisions: " + first + " and " + next);
  }

  /** Of any two worlds that programs get, one has come out of the other. */
  void shrank(SimulatedProgram program) {
    MembershipView view = program.view();
    BitSet world = RankSets.of(view.jobRanks());
    events.log(() -> program.process.rank + " goes on in " + members(view));
    check(members(view).cardinality() == view.size, () -> "a process has two ranks in " + world);
    for (int member = 0; member < view.size; member++) {
      int process = MembershipSimulation.processOf(view, member);
      int first = processesByJobRank.computeIfAbsent(view.jobRank(member), _ -> process);
      check(
          first == process,
          () -> "two worlds: " + first + " and " + process + " have one job rank");
    }
    if (!worlds.contains(world)) {
      for (BitSet other : worlds) {
        check(
            canBecome(world, other) || canBecome(other, world),
            () -> "two worlds: " + other + " and " + world);
      }
      worlds.add(world);
    }
  }

  /** A world can gain only newcomers, whose job ranks are above all earlier ones. */
  private boolean canBecome(BitSet earlier, BitSet later) {
    return contains(earlier, later.get(0, Math.max(earlier.length(), simulation.founders)));
  }

  /** An unharmed rank blames only victims of faults. So if there is one victim, all name it. */
  void failed(SimulatedProgram program, CclException failure) {
    Mix mix = simulation.faults.mix;
    check(mix != Mix.HARMLESS, () -> "a needless failure: " + failure);
    MembershipView view = program.view();
    List<Integer> blamed =
        switch (failure) {
          case PeerFailedException it -> List.of(it.rank());
          case CclTimeoutException it -> it.missingRanks();
          default -> List.of(view.rank);
        };
    BitSet culprits =
        RankSets.of(blamed.stream().map(it -> MembershipSimulation.processOf(view, it)).toList());
    BitSet victims = simulation.faults.victims;
    int rank = program.process.rank;
    if (mix != Mix.ANYTHING && !victims.get(rank)) {
      check(contains(victims, culprits), () -> "wrong blame: " + failure + ", not " + victims);
    }
  }

  /** A loss is certain only if the process has ended, or has begun to close. */
  void lost(int rank, PeerLoss loss) {
    SimulatedProgram lost = simulation.programs.get(rank);
    check(
        !loss.isCertain() || lost.process.hasEnded() || lost.waitingFor().equals("exit"),
        () -> "a false death: rank " + rank + " " + loss.what());
  }

  void finished(SimulatedProgram program) {
    finishedIn.put(program.process.rank, members(program.view()));
  }

  private void checkWaits() {
    over = true;
    for (SimulatedProgram program : simulation.programs) {
      if (!program.process.hasEnded()) {
        over = false;
        check(
            program.waitedNanos() <= limit(program.waitingFor()) && events.now() < LONGEST_RUN,
            () -> "a wait does not end: " + program.waitingFor() + " on " + program.process.rank);
      }
    }
    if (over) {
      checkOutcome();
    } else {
      start();
    }
  }

  private long limit(String wait) {
    FailurePolicy policy = simulation.policy;
    return switch (wait) {
      case "set-up", "barrier", "meeting", "confirmation" -> policy.timeoutNanos() + 4 * SECONDS;
      case "shrink" -> 3 * (2 * policy.timeoutNanos() + 3 * policy.silenceNanos());
      case "start" -> SimulatedNewcomer.TIMEOUT + 5 * SECONDS;
      case "close" -> 4 * SECONDS;
      case "exit" -> 6 * SECONDS + policy.silenceNanos();
      default -> LONGEST_RUN;
    };
  }

  /** The unharmed ranks finish together, if the faults leave them a quorum. */
  private void checkOutcome() {
    Mix mix = simulation.faults.mix;
    BitSet victims = simulation.faults.victims;
    BitSet unharmed = new BitSet();
    unharmed.set(0, simulation.programs.size());
    unharmed.andNot(victims);
    // Newcomers add nothing to the quorum until they are members, and need one that admits them.
    int founders = unharmed.get(0, simulation.founders).cardinality();
    boolean mustFinish =
        switch (mix) {
          case HARMLESS, CERTAIN_DEATHS -> founders > 0;
          case ONE_FAULT ->
              founders > victims.get(0, simulation.founders).cardinality()
                  && (founders > victims.cardinality() || !voters.intersects(victims));
          case ANYTHING -> false;
        };
    for (int rank : RankSets.list(unharmed)) {
      BitSet world = finishedIn.get(rank);
      check(
          !mustFinish || (world != null && contains(world, unharmed)),
          () -> "no recovery: of " + unharmed + ", rank " + rank + " finished in " + world);
    }
  }

  private static BitSet members(MembershipView view) {
    return RankSets.of(
        IntStream.range(0, view.size)
            .mapToObj(it -> MembershipSimulation.processOf(view, it))
            .toList());
  }

  private static boolean contains(BitSet all, BitSet some) {
    return some.stream().allMatch(all::get);
  }

  private static void check(boolean condition, Supplier<String> problem) {
    if (!condition) {
      throw new AssertionError(problem.get());
    }
  }
}
