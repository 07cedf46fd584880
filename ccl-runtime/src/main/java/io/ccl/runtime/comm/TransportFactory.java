package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.runtime.membership.Membership;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankTransport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.stream.IntStream;

/** Opens a rank's backends as they are needed, and picks the transport of each communicator. */
final class TransportFactory {
  private final JobConfig setup;
  private final RankContext context;
  private final SequencedMap<String, RankBackend> opened = new LinkedHashMap<>();

  TransportFactory(JobConfig setup, RankContext context) {
    this.setup = setup;
    this.context = context;
  }

  /** Returns the backend whose devices the rank uses. */
  RankBackend main() {
    return open(setup.backendName, "backend");
  }

  MemberGroup group(Membership membership) {
    return new MemberGroup(membership, setup.settings.timeout(), this::connectByHost);
  }

  RankTransport connect(MemberGroup group) {
    if (setup.transportName.isPresent()) {
      return open(setup.transportName.get(), "transport").connect(group);
    }
    return setup.isAutomatic() ? connectByHost(group) : main().connect(group);
  }

  private RankTransport connectByHost(MemberGroup group) {
    long hosts = IntStream.range(0, group.size()).map(group::host).distinct().count();
    if (hosts == 1) {
      return open(Backends.LOCAL, "transport").connect(group);
    }
    RankTransport network = open(setup.networkName, "network").connect(group);
    if (hosts == group.size()) {
      return network;
    }
    try {
      MemberGroup neighbours = group.neighbours();
      return new TwoLevelTransport(
          open(Backends.LOCAL, "transport").connect(neighbours), neighbours, network, group.size());
    } catch (Throwable e) {
      network.close();
      throw e;
    }
  }

  private synchronized RankBackend open(String name, String setting) {
    return opened.computeIfAbsent(
        name,
        _ -> open(name.equals(setup.backendName) ? setup.backend : setup.backend(name, setting)));
  }

  private RankBackend open(Backend backend) {
    if (setup.settings.tls() && !backend.supportsTls()) {
      throw new CclException(
          "TLS was asked for, but the backend "
              + backend.name()
              + " does not support it; use the tcp backend, or unset CCL_TLS");
    }
    return backend.open(context);
  }

  synchronized void close() {
    List<Runnable> steps =
        opened.reversed().values().stream().<Runnable>map(backend -> backend::close).toList();
    opened.clear();
    Cleanup.all(steps.toArray(Runnable[]::new));
  }
}
