package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.runtime.bootstrap.Addresses;
import io.ccl.runtime.bootstrap.JoinResult;
import io.ccl.runtime.bootstrap.LaunchInfo;
import io.ccl.runtime.bootstrap.ProcessInfo;
import io.ccl.runtime.bootstrap.Rendezvous;
import io.ccl.runtime.bootstrap.Roster;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.FailureDetector;
import io.ccl.runtime.net.SocketControlPlane;
import io.ccl.runtime.net.ThreadControlPlane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/** Makes jobs. */
public final class Jobs {
  private Jobs() {}

  /** Returns the names of the settings that the control plane reads. */
  public static Set<String> settingNames() {
    return Set.of(
        "rank",
        "world.size",
        "rendezvous",
        "token",
        "allow.unauthenticated",
        "interface",
        "port.range",
        "host.id",
        "timeout",
        "heartbeat.timeout",
        "stall.warning",
        "trace.dir");
  }

  /** Returns a job for each of some threads of this JVM, in rank order. They use no sockets. */
  public static List<Job> ofThreads(int ranks, Settings settings) {
    return ofThreads(hostsOfThreads(ranks, settings), FailurePolicy.of(settings), settings);
  }

  /** Joins the job that the settings or a launcher describe, or else makes a world of one. */
  public static Job join(CclOptions options, Settings settings, Map<String, String> environment) {
    FailurePolicy policy = FailurePolicy.of(settings);
    LaunchInfo launch = LaunchInfo.of(settings, environment);
    if (launch.size() == 1) {
      return ofThreads(new int[1], policy, settings).getFirst();
    }
    JoinResult joined = Rendezvous.join(launch, options, settings);
    JobDirectory directory = new JobDirectory(joined.roster(), joined.key());
    FailureDetector.Config config = directory.detectorConfig(launch.rank(), policy);
    try {
      SocketControlPlane controlPlane = new SocketControlPlane(config, joined.socket());
      return new Job(launch.rank(), directory, controlPlane, policy, settings);
    } catch (IOException e) {
      ControlReactor.closeQuietly(joined.socket());
      throw new CclException("rank " + launch.rank() + " cannot serve its port: " + e, e);
    }
  }

  private static List<Job> ofThreads(int[] hosts, FailurePolicy policy, Settings settings) {
    InetSocketAddress address =
        new InetSocketAddress(
            Addresses.chosen(settings).orElseGet(InetAddress::getLoopbackAddress), 0);
    String hostName = ProcessInfo.thisHostName();
    long pid = ProcessHandle.current().pid();
    List<Roster.Entry> entries = new ArrayList<>();
    for (int host : hosts) {
      entries.add(new Roster.Entry(host, hostName, pid, address));
    }
    JobDirectory directory =
        new JobDirectory(new Roster(ThreadLocalRandom.current().nextLong(), entries), null);
    List<Job> jobs = new ArrayList<>();
    for (ThreadControlPlane controlPlane : ThreadControlPlane.of(hosts.length)) {
      jobs.add(new Job(jobs.size(), directory, controlPlane, policy, settings));
    }
    return List.copyOf(jobs);
  }

  private static int[] hostsOfThreads(int ranks, Settings settings) {
    String[] names = settings.text("host.id").orElse("").split(",", -1);
    int[] hosts = new int[ranks];
    if (names.length == 1) {
      return hosts;
    }
    if (names.length != ranks) {
      throw settings.invalid("host.id", "one name, or " + ranks + " with commas between them");
    }
    Map<String, Integer> numbers = new HashMap<>();
    for (int rank = 0; rank < ranks; rank++) {
      numbers.putIfAbsent(names[rank].strip(), numbers.size());
      hosts[rank] = Objects.requireNonNull(numbers.get(names[rank].strip()));
    }
    return hosts;
  }
}
