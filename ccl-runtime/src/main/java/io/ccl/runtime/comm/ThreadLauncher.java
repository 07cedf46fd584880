package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.PeerFailedException;
import io.ccl.internal.Engine;
import io.ccl.runtime.membership.Job;
import io.ccl.runtime.membership.Jobs;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Runs a job's ranks as threads of this JVM. */
final class ThreadLauncher {
  private final JobConfig setup;
  private final Consumer<Engine> body;

  /** It has room for a failure of each rank, so that recording one cannot itself fail. */
  private final ArrayList<Throwable> failures = new ArrayList<>();

  ThreadLauncher(JobConfig setup, Consumer<Engine> body) {
    this.setup = setup;
    this.body = body;
  }

  void run(int ranks) {
    failures.ensureCapacity(2 * ranks);
    List<Thread> threads = new ArrayList<>(ranks);
    for (Job job : Jobs.ofThreads(ranks, setup.settings)) {
      try {
        threads.add(
            Thread.ofPlatform()
                .name(setup.settings.threadName("ccl-rank-" + job.world().rank()))
                .start(() -> runRank(job)));
      } catch (OutOfMemoryError noThread) {
        record(noThread);
        job.abort("its thread could not start");
        job.close();
      }
    }
    joinAll(threads);
    if (!failures.isEmpty()) {
      throwFirst();
    }
  }

  private void runRank(Job job) {
    RankEngine world;
    try {
      world = RankSession.start(setup, job);
    } catch (Throwable e) {
      fail(job, e);
      return;
    }
    try {
      body.accept(world);
    } catch (Throwable e) {
      fail(job, e);
    }
    try {
      for (RankEngine engine : world.session().engines()) {
        try {
          engine.close();
        } catch (RuntimeException e) {
          record(e);
        }
      }
    } catch (Throwable e) {
      fail(job, e);
    }
  }

  private void fail(Job job, Throwable cause) {
    record(cause);
    job.abort(cause);
  }

  private synchronized void record(Throwable failure) {
    failures.add(failure);
  }

  private static void joinAll(List<Thread> threads) {
    boolean interrupted = false;
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        try {
          thread.join();
        } catch (InterruptedException e) {
          interrupted = true;
          threads.forEach(Thread::interrupt);
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void throwFirst() {
    // A rank that throws closes its communicator first, so its peers' failures may be listed
    // earlier.
    Throwable first =
        failures.stream()
            .filter(failure -> !(failure instanceof PeerFailedException))
            .findFirst()
            .orElse(failures.getFirst());
    failures.stream()
        .distinct()
        .filter(other -> !other.equals(first))
        .forEach(first::addSuppressed);
    switch (first) {
      case RuntimeException unchecked -> throw unchecked;
      case Error error -> throw error;
      default -> throw new CclException("a rank threw " + first, first);
    }
  }
}
