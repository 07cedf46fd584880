package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.NEVER;

import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.net.ControlReactor.Handler;
import io.ccl.runtime.net.ControlSockets;
import io.ccl.runtime.net.FailureDetector;
import io.ccl.runtime.net.PeerLoss;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Takes the place of {@code SocketControlPlane}, with the same {@link FailureDetector}. */
final class SimulatedProcess implements ControlPlane, ControlSockets {
  /** Its number in the simulation, which is also its pid and its port. */
  final int rank;

  final int host;
  final InetSocketAddress address;

  /** A newcomer's is -1 until it is admitted. */
  int jobRank = -1;

  final List<SimulatedNetwork.Endpoint> endpoints = new ArrayList<>();
  private final MembershipSimulation simulation;
  private final EventQueue events;
  private final ControlLock lock = new ControlLock();
  private final ArrayDeque<Consumer<Handler>> ready = new ArrayDeque<>();
  private final Task controlThread = new Task(this::tick);
  private final long clockOffset;
  private JobDirectory directory;
  private FailureDetector detector;
  private long pausedUntil;
  private boolean ended;

  SimulatedProcess(MembershipSimulation simulation, int rank, int host) {
    this.simulation = simulation;
    this.events = simulation.events;
    this.rank = rank;
    this.host = host;
    // The addresses only tell hosts apart. Nothing is ever sent to them.
    this.address = new InetSocketAddress(InetAddress.ofLiteral("192.0.2." + (host + 1)), rank);
    // Like System.nanoTime, the clock may start anywhere, and may overflow.
    this.clockOffset = events.oneOf(0, events.random.nextLong(), Long.MAX_VALUE - 900 * MILLIS);
  }

  /** Gives it its place in the job. Until then, connections to it wait in its host's backlog. */
  void becomeMember(int itsJobRank, JobDirectory itsDirectory) {
    jobRank = itsJobRank;
    directory = itsDirectory;
    detector =
        new FailureDetector(
            directory.detectorConfig(jobRank, simulation.policy), this, lock, this::nanoTime);
  }

  long nanoTime() {
    return events.now() + clockOffset;
  }

  boolean hasEnded() {
    return ended;
  }

  boolean isPaused() {
    return pausedUntil > events.now();
  }

  long pausedUntil() {
    return pausedUntil;
  }

  void pause(long nanos) {
    pausedUntil = Math.max(pausedUntil, events.now() + nanos);
  }

  /** Ends the process at once. What it sent last may be lost. */
  void kill() {
    ended = true;
    List.copyOf(endpoints).forEach(ControlConnection::reset);
  }

  void post(Consumer<Handler> event) {
    ready.add(event);
    wake();
  }

  private long tick() {
    if (detector == null) {
      return NEVER;
    }
    long nanos = detector.tick();
    if (nanos == FailureDetector.CLOSED) {
      events.log(() -> rank + " exits");
      ended = true;
      List.copyOf(endpoints).forEach(ControlConnection::close);
    }
    // A selector sleeps for whole milliseconds.
    return nanos <= 0 ? 0 : nanos + MILLIS - nanos % MILLIS;
  }

  @Override
  public ControlLock lock() {
    return lock;
  }

  @Override
  public void start(Listener listener) {
    detector.start(
        new Listener() {
          @Override
          public void received(int from, long communicator, ControlMessage message) {
            events.log(() -> rank + " gets from " + from + ": " + describe(communicator, message));
            listener.received(from, communicator, message);
          }

          @Override
          public void lost(int other, PeerLoss loss) {
            events.log(() -> rank + " loses " + other + ": " + loss);
            if (directory.has(other)) {
              simulation.checks.lost((int) directory.entry(other).pid(), loss);
            }
            listener.lost(other, loss);
          }

          @Override
          public void abort(Throwable cause) {
            throw new AssertionError(cause);
          }
        });
    wake();
  }

  @Override
  public void send(int to, long communicator, ControlMessage message) {
    simulation.sent(this, communicator, message);
    detector.send(to, communicator, message);
  }

  @Override
  public void watch(int other) {
    detector.watch(other);
  }

  @Override
  public void expel(int other) {
    detector.expel(other);
  }

  @Override
  public void forget(int other) {
    detector.forget(other);
  }

  @Override
  public void serveGuests(Handler guests, byte[] tokenKey) {
    detector.serveGuests(guests);
  }

  @Override
  public void close(boolean awaitPausedPeers) {
    detector.beginClose(awaitPausedPeers);
  }

  @Override
  public Optional<String> lastingShortage() {
    return Optional.empty();
  }

  @Override
  public ControlConnection call(InetSocketAddress address, byte[] key) {
    return simulation.network.connect(this, null, address);
  }

  @Override
  public void dispatch(Handler handler) {
    while (!ready.isEmpty()) {
      ready.removeFirst().accept(handler);
    }
  }

  @Override
  public void wake() {
    controlThread.runAfter(0);
  }

  @Override
  public void resetLinks() {
    throw new AssertionError("a simulated rank never runs out of memory");
  }

  /** Leaves out arrays and the times of calls, whose text differs from run to run. */
  private static String describe(long communicator, ControlMessage message) {
    String text =
        switch (message) {
          case ControlMessage.GatherPart _, ControlMessage.GatherResult _ ->
              message.getClass().getSimpleName();
          default -> message.toString().replaceAll("calls=\\[.*ended=\\w+]]", "calls=...");
        };
    return "%04x %s".formatted(communicator & 0xffff, text);
  }

  /** A thread of this process. It takes a step under the lock, which says how long to sleep. */
  final class Task {
    private final LongSupplier step;
    private long dueAt = NEVER;

    Task(LongSupplier step) {
      this.step = step;
    }

    /** Schedules a step, a little late as a real thread would be, unless one is due sooner. */
    void runAfter(long nanos) {
      long now = events.now();
      if (!ended && now + nanos + MILLIS / 10 < dueAt) {
        long at = now + nanos + events.random.nextLong(1, MILLIS / 10);
        dueAt = at;
        events.after(at - now, () -> run(at));
      }
    }

    private void run(long at) {
      if (at != dueAt || ended) {
        return;
      }
      dueAt = NEVER;
      runAfter(isPaused() ? pausedUntil - at : lock.call(step::getAsLong));
    }
  }
}
