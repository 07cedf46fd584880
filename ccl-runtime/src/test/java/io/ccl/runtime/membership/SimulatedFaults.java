package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.NEVER;
import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.runtime.net.ControlMessage;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;

/**
 * Injects one run's faults. A fault comes after a random time, or just as a rank sends a message of
 * a randomly chosen kind, because the dangerous moments of a shrink are too short to hit by chance.
 */
final class SimulatedFaults {
  enum Kind {
    RESET,
    SHORT_PAUSE,
    SHORT_PARTITION,
    KILL,
    EXIT,
    ABORT,
    LONG_PAUSE,
    LONG_PARTITION,
    HOST_CRASH,
    LATE_RANK
  }

  /** Which faults a run has. The milder they are, the more {@link SimulationChecks} can demand. */
  enum Mix {
    HARMLESS(Kind.RESET, Kind.SHORT_PAUSE, Kind.SHORT_PARTITION),
    ONE_FAULT(Kind.KILL, Kind.EXIT, Kind.ABORT, Kind.LONG_PAUSE, Kind.HOST_CRASH),
    CERTAIN_DEATHS(Kind.KILL, Kind.KILL, Kind.KILL, Kind.EXIT, Kind.ABORT, Kind.RESET),
    ANYTHING(Kind.values());

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<Kind> kinds;

    Mix(Kind... kinds) {
      this.kinds = List.of(kinds);
    }
  }

  private static final List<Class<?>> TRIGGERS =
      List.of(
          ControlMessage.Failed.class,
          ControlMessage.Leave.class,
          ControlMessage.Promise.class,
          ControlMessage.Propose.class,
          ControlMessage.Accept.class,
          ControlMessage.Decided.class,
          ControlMessage.GatherResult.class);

  final Mix mix;

  /** The ranks that a fault has taken out of the job, or may have. */
  final BitSet victims = new BitSet();

  private final MembershipSimulation simulation;
  private final EventQueue events;
  private final int size;
  private final List<Kind> kinds = new ArrayList<>();
  private int remaining;
  private Class<?> trigger;

  SimulatedFaults(MembershipSimulation simulation, int size, Mix mix) {
    this.simulation = simulation;
    this.events = simulation.events;
    this.size = size;
    this.mix = mix;
  }

  void start() {
    remaining = mix == Mix.ONE_FAULT ? 1 : events.random.nextInt(1, 7);
    // A run with only a few kinds of fault gets further into a rare state than one with all kinds.
    while (kinds.size() < 3) {
      kinds.add(mix.kinds.get(events.random.nextInt(mix.kinds.size())));
    }
    if (mix == Mix.ANYTHING) {
      kinds.add(Kind.KILL);
      kinds.add(events.random.nextBoolean() ? Kind.LONG_PARTITION : Kind.LATE_RANK);
    }
    events.after(events.between(MILLIS, SECONDS), () -> strike(anyRank()));
  }

  /** Schedules a chosen fault instead of random ones. */
  void schedule(long delay, int victim, Consumer<SimulatedProgram> fault) {
    remaining++;
    events.after(
        delay,
        () -> {
          remaining--;
          victims.set(victim);
          fault.accept(simulation.programs.get(victim));
        });
  }

  boolean areOver() {
    return remaining == 0;
  }

  void sent(SimulatedProcess sender, ControlMessage message) {
    if (message.getClass().equals(trigger)) {
      trigger = null;
      int rank = events.random.nextInt(3) > 0 ? sender.rank : anyRank();
      events.after(events.random.nextLong(simulation.network.delay()), () -> strike(rank));
    }
  }

  /** Prefers the lowest running rank, since it coordinates and leads. */
  private int anyRank() {
    int lowest = victims.nextClearBit(0);
    return lowest < size && events.random.nextInt(3) == 0 ? lowest : events.random.nextInt(size);
  }

  private void strike(int rank) {
    Kind kind = kinds.get(events.random.nextInt(kinds.size()));
    events.log(() -> "FAULT " + kind + " at " + rank);
    inject(kind, simulation.programs.get(rank));
    if (--remaining == 0) {
      return;
    }
    if (events.random.nextBoolean()) {
      events.after(events.between(MILLIS, 4 * SECONDS), () -> strike(anyRank()));
      return;
    }
    trigger = TRIGGERS.get(events.random.nextInt(TRIGGERS.size()));
    int awaited = remaining;
    events.after(
        mix == Mix.ANYTHING ? longTime() : SECONDS,
        () -> {
          if (trigger != null && remaining == awaited) {
            trigger = null;
            strike(anyRank());
          }
        });
  }

  private void inject(Kind kind, SimulatedProgram program) {
    SimulatedProcess process = program.process;
    if (!Mix.HARMLESS.kinds.contains(kind)) {
      victims.set(process.rank);
    }
    switch (kind) {
      case RESET -> List.copyOf(process.endpoints).forEach(each -> each.resetInTransit());
      case SHORT_PAUSE -> process.pause(shortTime());
      case SHORT_PARTITION -> partition(process.host, shortTime());
      case KILL -> process.kill();
      case EXIT -> program.exitEarly();
      case ABORT -> program.abort();
      case LONG_PAUSE -> process.pause(longTime());
      case LONG_PARTITION -> partition(process.host, events.oneOf(longTime(), longTime(), NEVER));
      case HOST_CRASH -> crash(process.host);
      case LATE_RANK -> program.delay(longTime());
    }
  }

  /** Cuts some hosts off from all the others, or now and then from only some of them. */
  private void partition(int host, long nanos) {
    BitSet side = new BitSet();
    BitSet otherSide = new BitSet();
    boolean partial = events.random.nextInt(4) == 0;
    double share = events.random.nextDouble(0.6);
    for (int each = 0; each <= simulation.processes.getLast().host; each++) {
      side.set(each, each == host || events.random.nextDouble() < share);
      otherSide.set(each, !side.get(each) && !(partial && events.random.nextBoolean()));
    }
    events.log(
        () ->
            "hosts "
                + side
                + " and "
                + otherSide
                + " are partitioned for "
                + nanos / MILLIS
                + " ms");
    simulation.network.partition(side, otherSide, nanos);
  }

  /** Kills a host's ranks so that other hosts see only silence. */
  private void crash(int host) {
    BitSet side = new BitSet();
    side.set(host);
    BitSet otherSide = new BitSet();
    otherSide.set(0, size);
    otherSide.clear(host);
    simulation.network.partition(side, otherSide, NEVER);
    for (SimulatedProcess each : simulation.processes) {
      if (each.host == host) {
        victims.set(each.rank);
        each.kill();
      }
    }
  }

  /** Six of these in a row are still shorter than any timeout. */
  private long shortTime() {
    return events.between(MILLIS, simulation.policy.silenceNanos() / 10);
  }

  /** Returns a time from a little under the heartbeat timeout to well over all timeouts. */
  private long longTime() {
    FailurePolicy policy = simulation.policy;
    long longest = 3 * policy.timeoutNanos() + 2 * policy.silenceNanos();
    return events.random.nextLong(policy.silenceNanos() / 2, longest);
  }
}
