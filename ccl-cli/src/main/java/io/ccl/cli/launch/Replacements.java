package io.ccl.cli.launch;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.cli.launch.Attempt.Rank;
import io.ccl.cli.support.Text;
import io.ccl.internal.JobStatus;
import io.ccl.internal.Runtimes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Watches the processes of an elastic job, and starts a newcomer for each that is lost. */
final class Replacements {
  /** A process that ends sooner than this counts toward its slot's back-off. */
  private static final Duration STABLE_AFTER = Duration.ofSeconds(5);

  private static final Duration FIRST_DELAY = Duration.ofMillis(250);
  private static final Duration LONGEST_DELAY = Duration.ofSeconds(30);
  private static final Duration PROBE_TIME = Duration.ofSeconds(1);
  private static final int SIGNALLED = 128;

  /** One of this node's places for a process. */
  private static final class Slot {
    @Nullable Rank rank;
    boolean isNewcomer;
    long startedAt;
    int earlyEnds;

    /** When its next process is due, if one is. */
    @Nullable Long dueAt;

    /** Returns whether its process has, or is about to have, the job's state. */
    boolean holdsMember() {
      return rank != null && (!isNewcomer || !LocalJob.memberText(rank.memberFile()).isEmpty());
    }
  }

  private final Attempt attempt;
  private final RankStarter starter;
  private final Output output;
  private final int limit;
  private final int leastRunning;
  private final List<Slot> slots = new ArrayList<>();
  private final List<Rank> running = new ArrayList<>();
  private int replaced;
  private int failureStatus;
  private boolean anyEnded;
  private boolean anyFinished;
  private boolean hasAnswered;
  private long probedAt = System.nanoTime();
  private String finalWorld = "";

  /** The status of a process that was lost from a world, by the world's id. */
  private final Map<String, Integer> lossByWorld = new HashMap<>();

  private boolean anyLeft;
  private boolean wasNotNeeded;
  private int probesUnanswered;

  /**
   * Makes one that has started nothing.
   *
   * @param leastRunning below this many processes, a rank that left is replaced too, and the job is
   *     stopped once the limit is used up
   */
  Replacements(Attempt attempt, RankStarter starter, Output output, int limit, int leastRunning) {
    this.attempt = attempt;
    this.starter = starter;
    this.output = output;
    this.limit = limit;
    this.leastRunning = leastRunning;
  }

  /**
   * Returns 0 if a rank has finished the program and no process was lost from the same world, or if
   * all have left on purpose or were never needed.
   */
  int run(boolean asNewcomers) throws IOException, InterruptedException {
    for (int slot = 0; slot < starter.slots(); slot++) {
      slots.add(new Slot());
      start(slot, asNewcomers);
    }
    while (!running.isEmpty() || (!attempt.isStopped() && occupied() > 0)) {
      Rank rank = attempt.pollEnded(running, Attempt.POLL);
      if (rank != null) {
        ended(rank);
      } else if (!attempt.isStopped()) {
        probe();
      }
      for (int slot = 0; slot < slots.size(); slot++) {
        Long dueAt = slots.get(slot).dueAt;
        if (dueAt != null && System.nanoTime() - dueAt >= 0) {
          start(slot, true);
        }
      }
    }
    attempt.finishOutput();
    if (anyFinished) {
      int status = lossByWorld.getOrDefault(finalWorld, 0);
      if (status != 0) {
        output.report("a rank failed as the others finished, so its last work may be missing");
      }
      return status;
    }
    return (anyLeft || wasNotNeeded) && failureStatus == 0 ? 0 : Math.max(1, failureStatus);
  }

  private void start(int number, boolean newcomer) throws IOException {
    Slot slot = slots.get(number);
    slot.dueAt = null;
    slot.isNewcomer = newcomer;
    slot.startedAt = System.nanoTime();
    slot.rank = starter.start(number, newcomer);
    if (slot.rank != null) {
      running.add(slot.rank);
    }
  }

  private int occupied() {
    return (int) slots.stream().filter(slot -> slot.rank != null || slot.dueAt != null).count();
  }

  private void ended(Rank rank) throws IOException, InterruptedException {
    int status = rank.process().waitFor();
    String member = LocalJob.memberText(rank.memberFile());
    Slot slot = slots.stream().filter(each -> rank.equals(each.rank)).findFirst().orElseThrow();
    slot.rank = null;
    anyEnded = true;
    attempt.forget(rank);
    if (member.equals(LocalJob.LEFT)) {
      anyLeft = true;
      if (!attempt.isStopped() && !anyFinished) {
        output.report(
            rank + " has left the job" + (occupied() < leastRunning ? schedule(slot) : ""));
      }
    } else if (status == 0) {
      anyFinished = true;
      finalWorld = LocalJob.worldOf(member);
      slots.forEach(each -> each.dueAt = null);
    } else if (!attempt.isStopped()) {
      failureStatus = status;
      if (!member.isEmpty()) {
        lossByWorld.putIfAbsent(LocalJob.worldOf(member), status);
      }
      lost(slot, Attempt.describe(rank), member.isEmpty() && status < SIGNALLED);
    }
  }

  /** {@code neverJoined} says that it failed by itself before it joined, as a new one would too. */
  private void lost(Slot slot, String description, boolean neverJoined)
      throws IOException, InterruptedException {
    if (anyFinished) {
      output.report(description);
    } else if (!neverJoined && replaced < limit) {
      replaced++;
      output.report(description + schedule(slot) + " (" + replaced + " of " + limit + ")");
    } else {
      boolean stops = occupied() < leastRunning;
      String why =
          neverJoined ? " before it joined" : ", and --max-replacements " + limit + " is used up";
      output.report(description + why + (stops ? ", so the job stops" : ""));
      if (stops) {
        // The others report the failure, if they are still forming the job.
        long start = System.nanoTime();
        for (Rank other : neverJoined ? running : List.<Rank>of()) {
          other.process().waitFor(Attempt.REPORT_TIME.minusNanos(System.nanoTime() - start));
        }
        attempt.stop();
      }
    }
  }

  /** Returns text that says when the slot's next process starts. */
  private String schedule(Slot slot) {
    long now = System.nanoTime();
    slot.earlyEnds = now - slot.startedAt < STABLE_AFTER.toNanos() ? slot.earlyEnds + 1 : 0;
    Duration delay = delay(slot.earlyEnds);
    slot.dueAt = now + delay.toNanos();
    return "; starting a replacement" + (delay.isZero() ? "" : " in " + Text.seconds(delay));
  }

  /** The first two early ends in a row cost nothing, and each further one doubles the delay. */
  static Duration delay(int earlyEnds) {
    if (earlyEnds <= 2) {
      return Duration.ZERO;
    }
    Duration doubled = FIRST_DELAY.multipliedBy(1L << Math.min(earlyEnds - 3, 20));
    return doubled.compareTo(LONGEST_DELAY) < 0 ? doubled : LONGEST_DELAY;
  }

  /** Asks the job for its status, if this launcher's own processes do not tell what to do next. */
  private void probe() throws IOException, InterruptedException {
    boolean holdsMember = slots.stream().anyMatch(Slot::holdsMember);
    boolean isDue =
        (anyEnded && !holdsMember) || System.nanoTime() - probedAt > PROBE_TIME.toNanos();
    if (!isDue || (holdsMember && !anyFinished)) {
      probesUnanswered = holdsMember ? 0 : probesUnanswered;
      return;
    }
    probedAt = System.nanoTime();
    CclOptions job =
        CclOptions.builder()
            .rendezvous(starter.environment().getOrDefault("CCL_RENDEZVOUS", ""))
            .setting("token", starter.environment().getOrDefault("CCL_TOKEN", ""))
            .build();
    try {
      JobStatus status = Runtimes.get().status(job, PROBE_TIME);
      hasAnswered = true;
      probesUnanswered = 0;
      if (holdsMember && status.ranks().stream().anyMatch(JobStatus.Rank::awaitsNewcomers)) {
        refill();
      }
    } catch (CclException noAnswer) {
      // One rank may be taking the rendezvous over from another, so a few must go unanswered.
      if (!holdsMember && (anyEnded || hasAnswered) && ++probesUnanswered > 3) {
        stopNewcomers();
      }
    }
  }

  /**
   * Some ranks finished their last step, while the loss of a process made it fail on the others.
   */
  private void refill() {
    int empty = slots.size() - occupied();
    if (empty > 0 && replaced < limit) {
      replaced++;
      anyFinished = false;
      output.report("some ranks still have a step to do; starting " + empty + " more processes");
      slots.stream().filter(slot -> slot.rank == null).forEach(slot -> slot.dueAt = probedAt);
    }
  }

  private void stopNewcomers() throws IOException, InterruptedException {
    wasNotNeeded = !anyEnded;
    if (wasNotNeeded) {
      output.report("the job has ended without admitting these processes");
    } else if (!anyFinished) {
      output.report("no rank of the job is left, so there is no state for a replacement to take");
    }
    attempt.stop();
  }
}
