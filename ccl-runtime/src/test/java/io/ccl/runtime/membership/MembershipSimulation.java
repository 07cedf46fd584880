package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.runtime.membership.SimulatedFaults.Mix;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Runs a whole job's failure policy on one thread, with a simulated clock and network. The seed
 * chooses the job's size, its timeouts, its faults and every delay, so a run can be replayed.
 */
public final class MembershipSimulation {
  static final byte[] TOKEN_KEY = Hmac.ofToken("simulated");

  /** The job, the number of processes that will ask to join it, and the mix of its faults. */
  record Setup(
      int size,
      int ranksPerHost,
      long timeoutSeconds,
      long heartbeatSeconds,
      Mix mix,
      int newcomers) {
    Setup(int size, int ranksPerHost, long timeoutSeconds, long heartbeatSeconds, Mix mix) {
      this(size, ranksPerHost, timeoutSeconds, heartbeatSeconds, mix, 0);
    }

    static Setup random(EventQueue events) {
      // Most jobs are small: they are quick, and more often just make or miss a quorum.
      boolean large = events.random.nextInt(40) == 0;
      int newcomers = (int) events.oneOf(0, 0, 0, 1, 1, 2, 4);
      int size =
          large ? (int) events.between(8, 65) : events.random.nextInt(newcomers > 0 ? 1 : 2, 8);
      return new Setup(
          size,
          (int) events.oneOf(1, 1, 1, 2, size),
          events.oneOf(2, 2, 3, 6),
          events.oneOf(1, 1, 2, 3),
          Mix.values()[(int) events.oneOf(0, 1, 1, 2, 2, 3, 3, 3, 3, 3)],
          newcomers);
    }
  }

  final EventQueue events;
  final int founders;

  /** The size that a reconfiguration waits for, until it has once timed out. */
  final int minSize;

  final FailurePolicy policy;
  final SimulatedNetwork network;
  final SimulatedFaults faults;
  final SimulationChecks checks;
  final boolean transportReportsDeaths;
  final List<SimulatedProcess> processes = new ArrayList<>();
  final List<SimulatedProgram> programs = new ArrayList<>();
  private final Map<Long, SimulatedWorld> worlds = new HashMap<>();
  private final long seed;

  MembershipSimulation(long seed, boolean tracing) {
    this(seed, tracing, Setup::random);
  }

  MembershipSimulation(long seed, boolean tracing, Function<EventQueue, Setup> chooser) {
    this.seed = seed;
    this.events = new EventQueue(seed, tracing);
    Setup setup = chooser.apply(events);
    this.founders = setup.size;
    this.minSize = (int) events.oneOf(1, 1, setup.size);
    this.policy =
        new FailurePolicy(
            setup.timeoutSeconds * SECONDS,
            setup.heartbeatSeconds * SECONDS,
            SECONDS,
            Optional.empty());
    this.network =
        new SimulatedNetwork(events, processes, events.oneOf(MILLIS / 10, MILLIS, 20 * MILLIS));
    this.transportReportsDeaths = events.random.nextBoolean();
    this.faults = new SimulatedFaults(this, setup.size + setup.newcomers, setup.mix);
    this.checks = new SimulationChecks(this);
    events.log(setup::toString);
    for (int rank = 0; rank < setup.size + setup.newcomers; rank++) {
      processes.add(new SimulatedProcess(this, rank, rank / setup.ranksPerHost));
      programs.add(new SimulatedProgram(this, processes.getLast()));
    }
  }

  /** Runs these seeds, and throws an {@link AssertionError} for the first that breaks a check. */
  public static void runSeeds(long first, long count) {
    for (long seed = first; seed < first + count; seed++) {
      new MembershipSimulation(seed, false).run();
    }
  }

  /** Runs with random faults. */
  void run() {
    try {
      faults.start();
      runToEnd();
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(
          ("seed " + seed + ": " + e.getMessage() + "\nTo replay it and print its trace:\n")
              + "mvn verify -Dquick -pl ccl-runtime -am -Dsurefire.failIfNoSpecifiedTests=false"
              + (" -Dtest=SimulationTest -Dsimulation.seeds=1 -Dsimulation.first=" + seed),
          e);
    }
  }

  /** Runs with the faults that the caller has scheduled. */
  void runToEnd() {
    Roster roster =
        new Roster(
            events.random.nextLong(),
            programs.stream()
                .limit(founders)
                .map(it -> it.processInfo().entry(0, it.process.address))
                .toList());
    for (SimulatedProgram program : programs) {
      if (program.process.rank < founders) {
        program.start(roster);
      } else {
        new SimulatedNewcomer(this, program).start(events.between(10 * MILLIS, 4 * SECONDS));
      }
    }
    checks.start();
    while (!checks.isOver() && events.runNext()) {
      checks.countEvent();
    }
  }

  SimulatedWorld world(MembershipView view) {
    return worlds.computeIfAbsent(view.id, _ -> new SimulatedWorld(this, view.size));
  }

  void sent(SimulatedProcess sender, long communicator, ControlMessage message) {
    faults.sent(sender, message);
    if (message instanceof ControlMessage.Decided decided) {
      checks.decided(programs.get(sender.rank).view(communicator), decided.value());
    }
  }

  boolean hasNewcomers() {
    return programs.size() > founders;
  }

  boolean isAnyJoining() {
    return programs.stream().skip(founders).anyMatch(SimulatedProgram::isJoining);
  }

  /** Returns a member's number in the simulation, which for a newcomer is not its job rank. */
  static int processOf(MembershipView view, int member) {
    return (int) view.job.directory.entry(view.jobRank(member)).pid();
  }
}
