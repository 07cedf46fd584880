package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.runtime.bootstrap.Roster;
import io.ccl.runtime.membership.SimulatedFaults.Mix;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.Hmac;
import java.net.InetAddress;
import java.net.InetSocketAddress;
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
  /** The job, and the mix of faults that it will meet. */
  record Setup(int size, int ranksPerHost, long timeoutSeconds, long heartbeatSeconds, Mix mix) {
    static Setup random(EventQueue events) {
      // Most jobs are small: they are quick, and more often just make or miss a quorum.
      boolean large = events.random.nextInt(40) == 0;
      int size = large ? (int) events.between(8, 65) : events.random.nextInt(2, 8);
      return new Setup(
          size,
          (int) events.oneOf(1, 1, 1, 2, size),
          events.oneOf(2, 2, 3, 6),
          events.oneOf(1, 1, 2, 3),
          Mix.values()[(int) events.oneOf(0, 1, 1, 2, 2, 3, 3, 3, 3, 3)]);
    }
  }

  final EventQueue events;
  final JobDirectory directory;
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
    this.directory = directory(setup.size, setup.ranksPerHost);
    this.policy =
        new FailurePolicy(
            setup.timeoutSeconds * SECONDS,
            setup.heartbeatSeconds * SECONDS,
            SECONDS,
            Optional.empty());
    this.network =
        new SimulatedNetwork(events, processes, events.oneOf(MILLIS / 10, MILLIS, 20 * MILLIS));
    this.transportReportsDeaths = events.random.nextBoolean();
    this.faults = new SimulatedFaults(this, setup.size, setup.mix);
    this.checks = new SimulationChecks(this);
    events.log(setup::toString);
    for (int rank = 0; rank < setup.size; rank++) {
      processes.add(new SimulatedProcess(this, rank));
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
    programs.forEach(SimulatedProgram::start);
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
      checks.decided(communicator, decided.survivors());
    }
  }

  /** The addresses only tell hosts apart. Nothing is ever sent to them. */
  private JobDirectory directory(int size, int ranksPerHost) {
    List<Roster.Entry> entries = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      int host = rank / ranksPerHost;
      InetAddress address = InetAddress.ofLiteral("127.0.0." + (host + 1));
      entries.add(new Roster.Entry(host, "h" + host, rank, new InetSocketAddress(address, rank)));
    }
    return new JobDirectory(new Roster(events.random.nextLong(), entries), new byte[Hmac.BYTES]);
  }
}
