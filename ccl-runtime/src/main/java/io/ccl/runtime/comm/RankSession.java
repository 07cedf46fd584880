package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.PeerFailedException;
import io.ccl.algorithms.Planner;
import io.ccl.algorithms.Topology;
import io.ccl.runtime.collective.CommunicatorContext;
import io.ccl.runtime.membership.Job;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankTransport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a rank's communicators share: its job, backends and buffers. It ends with the last of them.
 */
final class RankSession {
  private final JobConfig setup;
  private final Job job;
  private final TransportFactory connector;
  private final RankMemory memory;
  private final boolean crowded;
  private final List<RankEngine> engines = new ArrayList<>();
  private @Nullable Thread exitHook;
  private boolean exiting;

  private RankSession(JobConfig setup, Job job, TransportFactory connector) {
    this.setup = setup;
    this.job = job;
    this.connector = connector;
    this.crowded = SettingsAgreement.reach(job, setup.terms());
    this.memory = new RankMemory(connector.main(), setup.backendName);
  }

  /** Opens a rank's world, or tells the other ranks why not and closes the job. */
  static RankEngine start(JobConfig setup, Job job) {
    TransportFactory connector = new TransportFactory(setup, job.context());
    try {
      return new RankSession(setup, job, connector).open(job.world(), null);
    } catch (Throwable e) {
      job.world().fail(e);
      Cleanup.all(connector::close, job::close);
      throw e;
    }
  }

  /** Opens a communicator of the survivors, starting over if one dies meanwhile. */
  RankEngine openSurvivors(Membership failed) {
    Membership survivors = failed.shrink();
    while (true) {
      Membership tried = survivors;
      try {
        return connect(tried, null);
      } catch (PeerFailedException another) {
        try {
          survivors = tried.shrink();
        } finally {
          tried.leave();
        }
      } catch (Throwable e) {
        tried.leave();
        throw e;
      }
    }
  }

  /**
   * Opens a communicator. All of its ranks do so together.
   *
   * @param derived its native collectives, if they came from its parent's
   */
  RankEngine open(Membership membership, @Nullable NativeCollectives derived) {
    try {
      return connect(membership, derived);
    } catch (Throwable e) {
      membership.leave();
      throw e;
    }
  }

  private RankEngine connect(Membership membership, @Nullable NativeCollectives derived) {
    RankTransport transport = null;
    NativeCollectives natives = derived;
    try {
      MemberGroup group = connector.group(membership);
      transport = connector.connect(group);
      if (natives == null) {
        natives = connector.main().nativeCollectives(group).orElse(null);
      }
      List<Integer> hosts =
          IntStream.range(0, membership.size()).map(membership::host).boxed().toList();
      Planner planner =
          new Planner(
              membership.rank(),
              new Topology(hosts, transport.isMemory(), memory.isHost(), crowded),
              setup.selection);
      RankEngine engine =
          new RankEngine(
              this,
              new CommunicatorContext(
                  membership, memory, transport, natives, planner, setup.reproducible));
      synchronized (this) {
        engines.add(engine);
      }
      return engine;
    } catch (Throwable e) {
      CclException first = membership.fail(e);
      Cleanup.all(
          natives == null ? () -> {} : natives::close,
          transport == null ? () -> {} : transport::close);
      // A backend written in Kotlin or Scala can throw a checked exception.
      if (e instanceof CclException || !(e instanceof RuntimeException || e instanceof Error)) {
        throw Lifecycle.report(membership, first);
      }
      throw e;
    }
  }

  String backendName() {
    return setup.backendName;
  }

  Duration timeout() {
    return setup.settings.timeout();
  }

  <E> Optional<E> extension(Class<E> type) {
    return connector.main().extension(type);
  }

  /** Keeps what was sent from being lost if the process exits without closing. */
  synchronized void leaveOnExit() {
    exitHook = Thread.ofPlatform().name("ccl-exit").unstarted(this::exit);
    try {
      Runtime.getRuntime().addShutdownHook(exitHook);
    } catch (IllegalStateException alreadyExiting) {
      exitHook = null;
    }
  }

  private void exit() {
    synchronized (this) {
      exiting = true;
    }
    Cleanup.all(
        engines().stream().<Runnable>map(engine -> engine::leaveAtExit).toArray(Runnable[]::new));
  }

  /** Returns the open communicators, the youngest first. */
  synchronized List<RankEngine> engines() {
    return List.copyOf(engines.reversed());
  }

  void closed(RankEngine engine) {
    Thread hook;
    boolean freeBuffers;
    synchronized (this) {
      if (!engines.remove(engine) || !engines.isEmpty()) {
        return;
      }
      hook = exitHook;
      // The program's threads run on while the process exits, and may still use their buffers.
      freeBuffers = !exiting;
    }
    Cleanup.all(job::close, freeBuffers ? memory::close : () -> {}, connector::close);
    try {
      if (hook != null) {
        Runtime.getRuntime().removeShutdownHook(hook);
      }
    } catch (IllegalStateException alreadyExiting) {
      // The hook finds nothing to do.
    }
  }
}
