package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.PeerFailedException;
import io.ccl.algorithms.Links;
import io.ccl.algorithms.Planner;
import io.ccl.algorithms.Topology;
import io.ccl.internal.HostNames;
import io.ccl.internal.Succeeded;
import io.ccl.runtime.collective.CommunicatorContext;
import io.ccl.runtime.membership.Job;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.membership.Reconfiguration;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankTransport;
import io.ccl.spi.Settings;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a rank's communicators share: its job, backends and buffers. It ends with the last of them.
 */
final class RankSession {
  final ExitHook exitHook = new ExitHook();
  final LibraryAccess.Shared library = new LibraryAccess.Shared();
  final Job job;
  private final JobConfig setup;
  private final TransportFactory connector;
  private final RankMemory memory;
  private final List<RankEngine> engines = new ArrayList<>();
  private boolean exiting;

  private RankSession(JobConfig setup, Job job, TransportFactory connector) {
    this.setup = setup;
    this.job = job;
    this.connector = connector;
    this.memory = new RankMemory(connector.main(), setup.backendName);
  }

  /** Opens a rank's world, or tells the other ranks why not and closes the job. */
  static RankEngine start(JobConfig setup, Job job) {
    TransportFactory connector = new TransportFactory(setup, job.context());
    Membership first = job.world();
    try {
      List<Integer> joined = job.joinedWorld();
      if (joined != null) {
        RankSession session = new RankSession(setup, job, connector);
        job.openRendezvous();
        RankEngine world = session.openSuccessor(first, joined, Reconfiguration.JOIN);
        first.leave();
        return world;
      }
      boolean crowded = SettingsAgreement.reach(first, setup.terms());
      if (setup.elastic) {
        job.openRendezvous();
      }
      RankEngine world = new RankSession(setup, job, connector).open(first, null, crowded);
      job.entered(first);
      return world;
    } catch (Throwable e) {
      first.fail(e);
      Cleanup.all(connector::close, job::close);
      throw e;
    }
  }

  /**
   * Opens the successor of a communicator, starting over if a member dies meanwhile.
   *
   * @param previous the job ranks with which the result is compared
   */
  RankEngine openSuccessor(Membership failed, List<Integer> previous, Reconfiguration request) {
    Membership next = failed.succeed(request);
    while (true) {
      Membership tried = next;
      try {
        tried.inherit(failed);
        RankEngine engine = connect(tried, null, SettingsAgreement.reach(tried, Map.of()));
        engine.members.succeeded = Succeeded.of(previous, tried.jobRanks());
        if (tried.isWorld()) {
          job.entered(tried);
        }
        return engine;
      } catch (PeerFailedException another) {
        next = failed.succeedAfter(tried, request);
      } catch (Throwable e) {
        tried.fail(e);
        tried.leave();
        throw e;
      }
    }
  }

  /**
   * Opens a communicator. All of its ranks do so together.
   *
   * @param derived its native collectives, if they came from its parent's
   * @param crowded whether a host of its world has more ranks than cores
   */
  RankEngine open(Membership membership, @Nullable NativeCollectives derived, boolean crowded) {
    try {
      return connect(membership, derived, crowded);
    } catch (Throwable e) {
      membership.leave();
      throw e;
    }
  }

  private RankEngine connect(
      Membership membership, @Nullable NativeCollectives derived, boolean crowded) {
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
              new Topology(
                  hosts,
                  transport.isMemory(),
                  memory.isHost(),
                  crowded,
                  links(membership, group, hosts)),
              setup.selection);
      RankEngine engine =
          new RankEngine(
              this,
              new CommunicatorContext(
                  membership, memory, transport, natives, planner, setup.reproducible),
              crowded);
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

  Settings settings() {
    return setup.settings;
  }

  Duration timeout() {
    return setup.settings.timeout();
  }

  <E> Optional<E> extension(Class<E> type) {
    return connector.main().extension(type);
  }

  /** Keeps what was sent from being lost if the process exits without closing. */
  void leaveOnExit() {
    exitHook.install(setup.settings, setup.leaveTimeout, job::leaves, this::exit);
  }

  private void exit() {
    synchronized (this) {
      exiting = true;
    }
    // Closing one communicator can wait for the whole device, and so for another's kernel.
    Cleanup.all(
        engines().stream()
            .<Runnable>map(engine -> engine::abortIfInCallAtExit)
            .toArray(Runnable[]::new));
    Cleanup.all(
        engines().stream().<Runnable>map(engine -> engine::leaveAtExit).toArray(Runnable[]::new));
  }

  /** Returns the open communicators, the youngest first. */
  synchronized List<RankEngine> engines() {
    return List.copyOf(engines.reversed());
  }

  void closed(RankEngine engine) {
    boolean freeBuffers;
    synchronized (this) {
      if (!engines.remove(engine) || !engines.isEmpty()) {
        return;
      }
      // The program's threads run on while the process exits, and may still use their buffers.
      freeBuffers = !exiting;
    }
    Cleanup.all(job::close, freeBuffers ? memory::close : () -> {}, connector::close);
    exitHook.uninstall();
  }

  private Links links(Membership membership, MemberGroup group, List<Integer> hosts) {
    if (setup.links.isEmpty() || Set.copyOf(hosts).size() == 1) {
      return Links.ASSUMED;
    }
    String own =
        HostNames.inLinkTable(setup.settings, membership.jobRanks().get(membership.rank()));
    List<String> names =
        group.allGather(own.getBytes(StandardCharsets.UTF_8)).stream()
            .map(name -> new String(name, StandardCharsets.UTF_8))
            .toList();
    Links links = setup.links.get().between(hosts, names);
    if (!links.isMeasured() && membership.isWorld() && membership.rank() == 0) {
      job.warn(
          "CCL_LINKS_FILE has no row for any two of this job's hosts, of which rank 0's is "
              + own
              + ": run ccl probe on these hosts, with the same CCL_HOST_ID as the job");
    }
    return links;
  }
}
