package io.ccl.cli.launch;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.ccl.cli.support.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** One start of this node's ranks, watched until all have ended. */
final class Attempt {
  /** How long the other ranks have to report a failure. */
  static final Duration REPORT_TIME = Duration.ofSeconds(5);

  private static final Duration KILL_TIME = Duration.ofSeconds(2);
  static final Duration POLL = Duration.ofMillis(250);
  private static final int TERMINATED = 128 + 15;
  private static final int KILLED = 128 + 9;

  /**
   * One process. Its runtime creates the marker file when it throws a {@code PeerFailedException},
   * and the member file when it has joined.
   */
  record Rank(int number, Process process, Path peerFailureMarker, Path memberFile) {
    @Override
    public String toString() {
      return "rank " + number + " (pid " + process.pid() + ")";
    }
  }

  private final CleanupProcess cleanup;
  private final Output output;
  private final LaunchPolicy policy;
  private final List<Rank> ranks = new CopyOnWriteArrayList<>();
  private final List<OutputRelay> relays = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Rank> ended = new LinkedBlockingQueue<>();
  private final Queue<Rank> killed = new ConcurrentLinkedQueue<>();
  private volatile boolean stopped;

  Attempt(CleanupProcess cleanup, Output output, LaunchPolicy policy) {
    this.cleanup = cleanup;
    this.output = output;
    this.policy = policy;
  }

  /** Returns null if the attempt has been stopped. */
  synchronized @Nullable Rank start(
      int number, ProcessBuilder builder, Path peerFailureMarker, Path memberFile)
      throws IOException {
    if (stopped) {
      return null;
    }
    Process process = builder.start();
    process.getOutputStream().close();
    Rank rank = new Rank(number, process, peerFailureMarker, memberFile);
    ranks.add(rank);
    String prefix = "[" + number + "] ";
    relays.add(output.relayOutput(process.getInputStream(), policy.prefixed() ? prefix : ""));
    relays.add(output.relayErrors(process.getErrorStream(), prefix));
    // The handle's future, unlike the process's own, does not wait for a thread that is reading.
    var _ = process.toHandle().onExit().thenRun(() -> ended.add(rank));
    return rank;
  }

  boolean isStopped() {
    return stopped;
  }

  /** Drops a rank that has ended, so that a job that replaces ranks for ever does not grow. */
  void forget(Rank rank) throws IOException {
    cleanup.forget(rank.process());
    ranks.remove(rank);
    relays.removeIf(OutputRelay::hasEnded);
    Files.deleteIfExists(rank.peerFailureMarker());
    Files.deleteIfExists(rank.memberFile());
  }

  /** Returns the status of the first rank to fail, or 0 if none did or that is tolerated. */
  int await() throws IOException, InterruptedException {
    List<Rank> running = new ArrayList<>(ranks);
    List<Rank> failed = new ArrayList<>();
    boolean anySucceeded = false;
    boolean cancelled = false;
    long stopAt = 0;
    while (!running.isEmpty()) {
      if (!failed.isEmpty() && !policy.keepGoing() && !stopped && System.nanoTime() - stopAt > 0) {
        stop();
      }
      Rank rank = pollEnded(running, POLL);
      if (rank == null) {
        continue;
      }
      int status = rank.process().waitFor();
      cleanup.forget(rank.process());
      Files.deleteIfExists(rank.memberFile());
      anySucceeded |= status == 0;
      if (status != 0 && failed.isEmpty()) {
        failed.add(rank);
        cancelled = stopped;
        stopAt = System.nanoTime() + REPORT_TIME.toNanos();
      } else if (status != 0 && !(stopped && (status == TERMINATED || status == KILLED))) {
        failed.add(rank);
      }
      if (status != 0 && policy.keepGoing() && !stopped) {
        output.report(describe(rank));
      }
    }
    finishOutput();
    if (failed.isEmpty() || (policy.keepGoing() && anySucceeded)) {
      return 0;
    }
    Rank cause = firstToFail(failed);
    if (!policy.keepGoing() && !cancelled) {
      output.report(describe(cause));
    }
    return cause.process().exitValue();
  }

  /**
   * Asks the ranks and their children to end, and kills them after the grace period. Any thread may
   * call it. It writes nothing, since whoever reads the output may have stopped.
   */
  synchronized void stop() throws IOException, InterruptedException {
    stopped = true;
    List<ProcessHandle> processes = liveProcesses();
    processes.forEach(ProcessHandle::destroy);
    long start = System.nanoTime();
    for (Rank rank : ranks) {
      rank.process().waitFor(policy.grace().toNanos() - (System.nanoTime() - start), NANOSECONDS);
    }
    ranks.stream().filter(rank -> rank.process().isAlive()).forEach(killed::add);
    processes.addAll(liveProcesses());
    processes.forEach(ProcessHandle::destroyForcibly);
    for (Rank rank : ranks) {
      rank.process().waitFor(KILL_TIME);
      cleanup.forget(rank.process());
    }
  }

  /** Reports the ranks that had to be killed, and forwards the remaining output. */
  void finishOutput() throws InterruptedException {
    // The main thread and the shutdown hook both get here, and the JVM may halt once either
    // returns. The lock keeps both until every line is written.
    synchronized (killed) {
      for (Rank rank; (rank = killed.poll()) != null; ) {
        output.report(
            rank
                + " was killed, since it had not ended "
                + Text.seconds(policy.grace())
                + " after SIGTERM; raise --grace if its shutdown hooks need longer");
      }
    }
    for (OutputRelay relay : relays) {
      relay.finish();
    }
  }

  /** Removes and returns a rank that has ended, if one does within this time. */
  @Nullable Rank pollEnded(List<Rank> running, Duration wait) throws InterruptedException {
    Rank rank = ended.poll(wait.toNanos(), NANOSECONDS);
    if (rank == null) {
      // The queue gives the order of exits, but the JDK's thread that fills it can fail.
      rank = running.stream().filter(each -> !each.process().isAlive()).findFirst().orElse(null);
    }
    return rank != null && running.remove(rank) ? rank : null;
  }

  private List<ProcessHandle> liveProcesses() {
    List<ProcessHandle> processes = new ArrayList<>();
    for (Rank rank : ranks) {
      if (rank.process().isAlive()) {
        processes.add(rank.process().toHandle());
        processes.addAll(rank.process().descendants().toList());
      }
    }
    return processes;
  }

  /** Returns the first rank to end that did not merely fail because a peer had. */
  private static Rank firstToFail(List<Rank> failed) {
    return failed.stream()
        .filter(rank -> !Files.exists(rank.peerFailureMarker()))
        .findFirst()
        .orElse(failed.getFirst());
  }

  static String describe(Rank rank) {
    int status = rank.process().exitValue();
    String signal = status > 128 && status <= 128 + 64 ? " (signal " + (status - 128) + ")" : "";
    return rank + " failed with status " + status + signal;
  }
}
