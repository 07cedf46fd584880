package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Warnings;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/** Brings the ranks of a job together, on the caller's thread. */
public final class Rendezvous {
  private Rendezvous() {}

  /** Returns once all ranks have met. The caller then owns the result's socket. */
  public static JoinResult join(LaunchInfo launch, CclOptions options, Settings settings) {
    JoinResult join =
        new JoinResult(launch.rank(), launch.size(), ProcessInfo.ofThisProcess(settings), settings);
    Discovery discovery = discovery(launch, options, join);
    boolean joined = false;
    try (ControlReactor reactor = new ControlReactor(join.rank, false);
        discovery) {
      if (join.rank == 0) {
        new JoinServer(join, discovery, reactor).run();
      } else {
        new JoinClient(join, discovery, reactor).run();
      }
      joined = true;
      return join;
    } catch (IOException e) {
      throw new CclException(
          "rank " + join.rank + " cannot meet the others " + discovery.describe() + ": " + e, e);
    } finally {
      if (!joined) {
        join.closeSocket();
        launch.ambiguity().ifPresent(text -> Warnings.warn(settings.logLine(text)));
      }
    }
  }

  private static Discovery discovery(LaunchInfo launch, CclOptions options, JoinResult join) {
    Settings settings = join.settings;
    Optional<String> token = settings.text("token");
    if (options.rendezvousFunction().isPresent()) {
      return new FunctionDiscovery(
          options.rendezvousFunction().get(), join.size, join.self, token, settings);
    }
    Optional<String> given = settings.text("rendezvous");
    if (given.isEmpty() && launch.localJob().isPresent()) {
      return new LocalDiscovery(launch.localJob().get(), join.self, token, settings);
    }
    if (given.isEmpty()) {
      return switch (launch.defaultRendezvous().orElseThrow(() -> noRendezvous(launch))) {
        case SlurmStep step -> new SlurmDiscovery(step, token, settings);
        case DefaultRendezvous.Master master -> new TorchrunDiscovery(master, token, settings);
      };
    }
    String place = given.get();
    if (PortDiscovery.isHostAndPort(place)) {
      return PortDiscovery.parseAll(place, token, settings).getFirst();
    }
    try {
      return new DirectoryDiscovery(Path.of(place), "ccl-rendezvous", join.self, token, settings);
    } catch (InvalidPathException e) {
      throw settings.invalid("rendezvous", "host:port or a directory");
    }
  }

  private static IllegalArgumentException noRendezvous(LaunchInfo launch) {
    return new IllegalArgumentException(
        ("this is rank " + launch.rank() + " of " + launch.size() + " (by " + launch.source() + ")")
            + ", but nothing says where the ranks meet: set CCL_RENDEZVOUS on all of them, to"
            + " host:port of rank 0 or to a directory that they share");
  }
}
