package io.ccl.cli.launch;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;

/** One start of this node's ranks, watched until all have ended. */
final class Attempt {
  /** How long the other ranks have to report a failure. */
  static final Duration GRACE = Duration.ofSeconds(5);

  /** How long a rank's shutdown hooks may take. */
  static final Duration SHUTDOWN = Duration.ofSeconds(2);

  private record Rank(int number, Process process) {}

  private final Guard guard;
  private final Console out;
  private final Console err;
  private final List<Rank> ranks = new CopyOnWriteArrayList<>();
  private final List<Relay> relays = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Rank> ended = new LinkedBlockingQueue<>();
  private volatile boolean stopped;

  Attempt(Guard guard, Console out, Console err) {
    this.guard = guard;
    this.out = out;
    this.err = err;
  }

  synchronized void start(int number, ProcessBuilder builder) throws IOException {
    if (stopped) {
      return;
    }
    Process process = builder.start();
    process.getOutputStream().close();
    Rank rank = new Rank(number, process);
    ranks.add(rank);
    relays.add(Relay.start(number, process.getInputStream(), out));
    relays.add(Relay.start(number, process.getErrorStream(), err));
    // The handle's future, unlike the process's own, does not wait for a thread that is reading.
    var _ = process.toHandle().onExit().thenRun(() -> ended.add(rank));
  }

  /** Returns the status of the first rank to fail, or 0 if none did or that is tolerated. */
  int await(boolean keepGoing) throws IOException, InterruptedException {
    int firstFailure = 0;
    String cause = "";
    boolean anySucceeded = false;
    long stopAt = 0;
    for (int left = ranks.size(); left > 0; left--) {
      boolean doomed = firstFailure != 0 && !keepGoing;
      Rank rank = doomed ? ended.poll(stopAt - System.nanoTime(), NANOSECONDS) : ended.take();
      if (rank == null) {
        stop();
        rank = ended.take();
      }
      int status = rank.process().waitFor();
      guard.forget(rank.process());
      anySucceeded |= status == 0;
      if (status != 0 && keepGoing && !stopped) {
        err.say(describe(rank, status));
      }
      if (status != 0 && firstFailure == 0) {
        firstFailure = status;
        cause = stopped ? "" : describe(rank, status);
        stopAt = System.nanoTime() + GRACE.toNanos();
      }
    }
    finishOutput();
    if (!keepGoing && !cause.isEmpty()) {
      err.say(cause);
    }
    return keepGoing && anySucceeded ? 0 : firstFailure;
  }

  /** Asks the ranks and their children to end, and then makes them. Any thread may call it. */
  synchronized void stop() throws IOException, InterruptedException {
    stopped = true;
    List<ProcessHandle> processes = new ArrayList<>();
    for (Rank rank : ranks) {
      if (rank.process().isAlive()) {
        processes.add(rank.process().toHandle());
        processes.addAll(rank.process().descendants().toList());
      }
    }
    processes.forEach(ProcessHandle::destroy);
    long deadline = System.nanoTime() + SHUTDOWN.toNanos();
    for (Rank rank : ranks) {
      rank.process().waitFor(deadline - System.nanoTime(), NANOSECONDS);
    }
    processes.forEach(ProcessHandle::destroyForcibly);
    for (Rank rank : ranks) {
      rank.process().waitFor(SHUTDOWN);
      guard.forget(rank.process());
    }
  }

  void finishOutput() throws InterruptedException {
    for (Relay relay : relays) {
      relay.finish();
    }
  }

  private static String describe(Rank rank, int status) {
    String signal = status > 128 && status <= 128 + 64 ? " (signal " + (status - 128) + ")" : "";
    return "rank "
        + rank.number()
        + " (pid "
        + rank.process().pid()
        + ") failed with status "
        + status
        + signal;
  }
}
