package io.ccl.runtime.membership;

import java.util.BitSet;

/** The data plane of one simulated communicator: which rank has reached which barrier. */
final class SimulatedWorld {
  private final MembershipSimulation simulation;
  private final long[] reached;
  private final BitSet callsWithNewcomer = new BitSet();
  private long furthest;
  private long lastCall = Long.MAX_VALUE;

  SimulatedWorld(MembershipSimulation simulation, int size) {
    this.simulation = simulation;
    this.reached = new long[size];
  }

  void arrive(MembershipView view) {
    long call = view.log.latest();
    reached[view.rank] = call;
    if (view.job.admissions.admissible(view) > 0) {
      callsWithNewcomer.set((int) call);
    }
    if (call > furthest && simulation.faults.areOver() && !simulation.isAnyJoining()) {
      lastCall = Math.min(lastCall, call + 1);
    }
    furthest = Math.max(furthest, call);
  }

  /** Returns whether a newcomer waited at any rank as that made this rank's latest call. */
  boolean hasNewcomer(MembershipView view) {
    return callsWithNewcomer.get((int) view.log.latest());
  }

  boolean isLastCall(MembershipView view) {
    return view.log.latest() == lastCall;
  }

  /** Returns a member whose data this rank still lacks, or -1 if its barrier is complete. */
  int awaitedBy(MembershipView view) {
    for (int step = 1; step < view.size; step++) {
      int peer = (view.rank + step) % view.size;
      if (reached[peer] < view.log.latest() || isCutOff(view, peer)) {
        return peer;
      }
    }
    return -1;
  }

  /** Returns whether the transport would report that a peer's process has ended. */
  boolean isLinkBroken(MembershipView view, int peer) {
    return simulation.transportReportsDeaths
        && process(view, peer).hasEnded()
        && !isCutOff(view, peer);
  }

  private boolean isCutOff(MembershipView view, int peer) {
    return simulation.network.outage(process(view, view.rank), process(view, peer)) > 0;
  }

  private SimulatedProcess process(MembershipView view, int member) {
    return simulation.processes.get(MembershipSimulation.processOf(view, member));
  }
}
