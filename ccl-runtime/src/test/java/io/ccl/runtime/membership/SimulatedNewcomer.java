package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.NEVER;
import static io.ccl.runtime.membership.EventQueue.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.bootstrap.Application;
import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor.Handler;
import io.ccl.runtime.net.ControlSockets;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** A process that applies to join, with the real {@link Application}, until it is admitted. */
final class SimulatedNewcomer implements ControlSockets, Application.Host {
  static final long TIMEOUT = 20 * SECONDS;

  private final MembershipSimulation simulation;
  private final SimulatedProgram program;
  private final SimulatedProcess process;
  private final SimulatedProcess.Task thread;
  private final ArrayDeque<Consumer<Handler>> ready = new ArrayDeque<>();
  private final List<ControlConnection> links = new ArrayList<>();
  private Application application;

  SimulatedNewcomer(MembershipSimulation simulation, SimulatedProgram program) {
    this.simulation = simulation;
    this.program = program;
    this.process = program.process;
    this.thread = process.new Task(this::poll);
  }

  void start(long delay) {
    thread.runAfter(delay);
  }

  private long poll() {
    if (process.jobRank >= 0) {
      return NEVER;
    }
    long id = 1000L + process.rank;
    if (application == null) {
      GuestMessage.Apply apply = new GuestMessage.Apply(program.processInfo(), id, List.of());
      application =
          new Application(
              apply, MembershipSimulation.TOKEN_KEY, this, this, process::nanoTime, TIMEOUT);
    }
    try {
      GuestMessage.Admit admit = application.poll();
      if (admit == null) {
        return Application.POLL_NANOS;
      }
      links.forEach(ControlConnection::close);
      program.startAsNewcomer(admit, admit.admission().rankOf(id));
    } catch (CclException e) {
      simulation.events.log(() -> process.rank + " gives up: " + e);
      process.kill();
    }
    return NEVER;
  }

  void post(Consumer<Handler> event) {
    ready.add(event);
    wake();
  }

  /** A few processes that are or once were members, as a directory with stale files gives. */
  @Override
  public List<InetSocketAddress> findRanks() {
    List<SimulatedProcess> members =
        simulation.processes.stream().filter(each -> each.jobRank >= 0).toList();
    return simulation
        .events
        .random
        .ints(2, 0, members.size())
        .mapToObj(i -> members.get(i).address)
        .toList();
  }

  @Override
  public InetSocketAddress listen(InetAddress address) {
    return process.address;
  }

  @Override
  public String describe() {
    return "in the simulation";
  }

  @Override
  public ControlConnection call(InetSocketAddress address, byte[] key) {
    links.add(simulation.network.connect(process, this, address));
    return links.getLast();
  }

  @Override
  public void dispatch(Handler handler) {
    while (!ready.isEmpty()) {
      ready.removeFirst().accept(handler);
    }
  }

  @Override
  public void wake() {
    thread.runAfter(0);
  }

  @Override
  public void resetLinks() {
    throw new AssertionError("a simulated process never runs out of memory");
  }

  @Override
  public Optional<String> lastingShortage() {
    return Optional.empty();
  }
}
