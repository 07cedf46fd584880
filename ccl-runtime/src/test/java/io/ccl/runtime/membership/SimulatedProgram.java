package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.EventQueue.MILLIS;
import static io.ccl.runtime.membership.EventQueue.NEVER;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.runtime.bootstrap.Admission;
import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.bootstrap.ProcessInfo;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.trace.CallSignature;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/**
 * One rank's program and engine, on the real {@link RankJob}. It computes and calls a barrier in a
 * loop, shrinks after each failure, and closes when the work is done or a shrink throws. In a job
 * with newcomers it reconfigures instead, and also whenever a barrier says that one is waiting.
 */
final class SimulatedProgram {
  private static final CallSignature BARRIER = CallSignature.of("barrier", null, null, -1, -1, "");
  private static final long STALL_PERIOD = 50 * MILLIS;

  /** No shrink helps if two ranks cannot reach each other while both reach the leader. */
  private static final int MOST_SHRINKS = 10;

  final SimulatedProcess process;
  private final MembershipSimulation simulation;
  private final EventQueue events;

  private final SimulatedProcess.Task thread;
  private RankJob job;
  private LocalMember member;
  private boolean hasJoined;
  private int minSize;

  /** Polls what the program is waiting for, and returns how long to sleep. */
  private LongSupplier waiting = () -> NEVER;

  private String waitingFor = "start";
  private long waitingSince;
  private boolean exitsEarly;
  private boolean aborts;
  private long extraWork;
  private int shrinks;

  SimulatedProgram(MembershipSimulation simulation, SimulatedProcess process) {
    this.simulation = simulation;
    this.events = simulation.events;
    this.process = process;
    this.thread = process.new Task(() -> waiting.getAsLong());
    this.minSize = simulation.minSize;
  }

  ProcessInfo processInfo() {
    String host = "h" + process.host;
    return new ProcessInfo(host, host, host, process.rank, "runtime=1");
  }

  private void makeJob(int jobRank, JobDirectory directory) {
    process.becomeMember(jobRank, directory);
    job =
        new RankJob(
            jobRank,
            directory,
            process,
            simulation.policy,
            process::nanoTime,
            () -> thread.runAfter(0));
    job.admissions.obstacle = "";
    job.serveGuests(
        new Guests.Config(processInfo(), List.of(), MembershipSimulation.TOKEN_KEY, ""));
  }

  /** Returns whether it is a newcomer that has neither got its first world nor ended. */
  boolean isJoining() {
    return !hasJoined && !process.hasEnded();
  }

  /** The process holds its lock. */
  void startAsNewcomer(GuestMessage.Admit admit, int rank) {
    Admission admission = admit.admission();
    byte[] key = admit.jobKey(MembershipSimulation.TOKEN_KEY);
    makeJob(
        admission.members().get(rank).jobRank(),
        new JobDirectory(admission.job(), admission.members(), key));
    member = job.start(admission, rank);
    succeed(Reconfiguration.JOIN);
  }

  void start(Roster roster) {
    hasJoined = true;
    makeJob(process.rank, new JobDirectory(roster, new byte[Hmac.BYTES]));
    member = process.lock().call(job::start);
    List<Integer> all = IntStream.range(0, member.view.size).boxed().toList();
    sleep(
        "start",
        simulation.network.delay(),
        () -> await("set-up", member.gathers.allGather(all, new byte[0]), _ -> compute()));
  }

  /** Makes the program close its communicator instead of making its next call. */
  void exitEarly() {
    exitsEarly = true;
  }

  /** Makes the program abort its communicator instead of making its next call, and then shrink. */
  void abort() {
    aborts = true;
  }

  /** Makes the program late for its next call or shrink, while its heartbeats go on. */
  void delay(long nanos) {
    extraWork += nanos;
  }

  MembershipView view() {
    return member.view;
  }

  MembershipView view(long communicator) {
    return job.views().stream().filter(view -> view.id == communicator).findFirst().orElseThrow();
  }

  String waitingFor() {
    return waitingFor;
  }

  /** Returns how long the current wait has lasted since the process last resumed. */
  long waitedNanos() {
    return events.now() - Math.max(waitingSince, process.pausedUntil());
  }

  private void compute() {
    sleep("work", events.random.nextLong(20 * MILLIS, 200 * MILLIS), this::call);
  }

  private void call() {
    if (extraWork > 0) {
      long nanos = extraWork;
      extraWork = 0;
      sleep("work", nanos, this::call);
      return;
    }
    if (exitsEarly) {
      close();
      return;
    }
    if (aborts) {
      aborts = false;
      member.view.failOwn(new CclException("rank " + member.view.rank + " aborted: on purpose"));
    }
    throwIfFailed();
    await("barrier", beginBarrier(), this::endCall);
  }

  private Barrier beginBarrier() {
    member.view.log.begin(BARRIER, BARRIER.fingerprint());
    SimulatedWorld world = simulation.world(member.view);
    world.arrive(member.view);
    return new Barrier(world);
  }

  private void endCall(boolean isLast) {
    member.view.log.end(false);
    if (isLast) {
      confirmCalls(events.now());
    } else if (simulation.world(member.view).hasNewcomer(member.view)) {
      await("meeting", beginBarrier(), _ -> reconfigure());
    } else {
      compute();
    }
  }

  private void confirmCalls(long since) {
    await(
        "confirmation",
        member.watchdog.confirmBriefly(),
        confirmed -> {
          throwIfFailed();
          if (confirmed) {
            simulation.checks.finished(this);
            close();
          } else {
            member.watchdog.stalled(member.watchdog.confirmationAsStall());
            confirmCalls(since);
            waitingSince = since;
          }
        });
  }

  private void failed(CclException failure) {
    events.log(() -> process.rank + " catches " + failure);
    if (waitingFor.equals("meeting")) {
      reconfigure();
    } else if (member.unfinished != null && hasJoined && failure instanceof CclTimeoutException) {
      // Too few came, so it goes on with those that there are.
      minSize = 1;
      reconfigure();
    } else if (waitingFor.equals("shrink") || ++shrinks > MOST_SHRINKS) {
      close();
    } else {
      simulation.checks.failed(this, failure);
      reconfigure();
    }
  }

  private void reconfigure() {
    succeed(simulation.hasNewcomers() ? Reconfiguration.to(minSize) : Reconfiguration.SHRINK);
  }

  private void succeed(Reconfiguration request) {
    LocalMember old = member;
    await(
        "shrink",
        new ShrinkCall(old, request),
        survivors -> {
          old.leave();
          member = survivors;
          hasJoined = true;
          simulation.checks.shrank(this);
          compute();
        });
  }

  private void close() {
    member.leave();
    await(
        "close",
        job.close(),
        _ -> {
          process.close(!job.hasSeenFailure);
          sleep("exit", NEVER, () -> {});
        });
  }

  private void throwIfFailed() {
    if (member.view.failure() != null) {
      throw member.view.failure();
    }
  }

  private void sleep(String what, long nanos, Runnable then) {
    long until = events.now() + nanos;
    PendingCall<Boolean> timer =
        new PendingCall<>() {
          @Override
          public Boolean poll() {
            return pollNanos() <= 0 ? Boolean.TRUE : null;
          }

          @Override
          public long pollNanos() {
            return until - events.now();
          }
        };
    await(what, timer, _ -> then.run());
  }

  /** Does what {@link Membership} does with a thread: polls the call, and sleeps in between. */
  private <V> void await(String what, PendingCall<V> call, Consumer<V> then) {
    events.log(() -> process.rank + " waits for " + what);
    waitingFor = what;
    waitingSince = events.now();
    waiting =
        () -> {
          try {
            V result = call.poll();
            if (result == null) {
              return call.pollNanos();
            }
            then.accept(result);
          } catch (CclException e) {
            failed(e);
          }
          return 0;
        };
    thread.runAfter(0);
  }

  /** A collective as the engine runs it. Its result is whether it was the program's last. */
  private final class Barrier implements PendingCall<Boolean> {
    private final SimulatedWorld world;
    private final long startedAt = events.now();
    private long reportedAt = startedAt;
    private PendingCall<CclException> brokenLink;

    Barrier(SimulatedWorld world) {
      this.world = world;
    }

    @Override
    public Boolean poll() {
      if (brokenLink == null) {
        throwIfFailed();
        int peer = world.awaitedBy(member.view);
        if (peer < 0) {
          return world.isLastCall(member.view);
        }
        if (world.isLinkBroken(member.view, peer)) {
          brokenLink = member.watchdog.linkBroken(peer, "Connection reset");
        } else if (events.now() - reportedAt >= STALL_PERIOD) {
          reportedAt = events.now();
          Stall stall = new Stall(true, "", List.of(peer), false, reportedAt - startedAt);
          member.watchdog.stalled(stall);
        }
      }
      CclException failure = brokenLink == null ? null : brokenLink.poll();
      if (failure != null) {
        throw failure;
      }
      return null;
    }

    @Override
    public long pollNanos() {
      return brokenLink == null ? STALL_PERIOD : brokenLink.pollNanos();
    }
  }
}
