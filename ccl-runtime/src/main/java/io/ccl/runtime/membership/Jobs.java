package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.internal.HostNames;
import io.ccl.runtime.bootstrap.Addresses;
import io.ccl.runtime.bootstrap.Admission;
import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.bootstrap.JoinResult;
import io.ccl.runtime.bootstrap.LaunchInfo;
import io.ccl.runtime.bootstrap.Newcomer;
import io.ccl.runtime.bootstrap.ProcessInfo;
import io.ccl.runtime.bootstrap.Rendezvous;
import io.ccl.runtime.bootstrap.RunningJobs;
import io.ccl.runtime.bootstrap.SizeLimits;
import io.ccl.runtime.bootstrap.StatusClient;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.FailureDetector;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.SocketControlPlane;
import io.ccl.runtime.net.ThreadControlPlane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Makes jobs. */
public final class Jobs {
  /** How long an elastic rank looks for a running job, before it helps to form a new one. */
  private static final Duration PROBE_TIME = Duration.ofSeconds(2);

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
        "trace.dir",
        "job.name",
        "elastic",
        "min.ranks",
        "max.ranks");
  }

  /** Returns a job for each of some threads of this JVM, in rank order. They use no sockets. */
  public static List<Job> ofThreads(int ranks, Settings settings) {
    return ofThreads(hostsOfThreads(ranks, settings), FailurePolicy.of(settings), settings);
  }

  /**
   * Joins the job that the settings or a launcher describe, or else makes a world of one.
   *
   * @param terms the settings that a newcomer must share with the job, by name
   */
  public static Job join(
      CclOptions options,
      Settings settings,
      Map<String, String> environment,
      Map<String, String> terms) {
    FailurePolicy policy = FailurePolicy.of(settings);
    SizeLimits.of(settings);
    LaunchInfo launch = LaunchInfo.of(settings, environment);
    boolean elastic = settings.flag("elastic", false);
    if (launch.size() == 1 && !elastic) {
      return ofThreads(new int[1], policy, settings).getFirst();
    }
    if ((elastic || launch.isNewcomer())
        && (settings.text("rendezvous").isEmpty() || settings.text("token").isEmpty())) {
      throw new IllegalArgumentException(
          (elastic ? "CCL_ELASTIC" : "CCL_RANK=new")
              + " needs CCL_RENDEZVOUS and CCL_TOKEN, with which a newcomer finds the job");
    }
    if (launch.isNewcomer() || (elastic && StatusClient.isRunning(settings, PROBE_TIME))) {
      return apply(settings, policy, terms);
    }
    JoinResult joined;
    try {
      joined = Rendezvous.join(launch, options, settings);
    } catch (CclException e) {
      // The first look may have come just as one rank was taking the port over from another.
      if (elastic && StatusClient.isRunning(settings, PROBE_TIME)) {
        return apply(settings, policy, terms);
      }
      throw e;
    }
    JobDirectory directory = new JobDirectory(joined.roster(), joined.key());
    Job.Access access =
        access(settings, joined.self(), terms, options.rendezvousFunction().isEmpty() || elastic);
    return start(launch.rank(), null, directory, joined.socket(), access, policy, settings);
  }

  private static Job apply(Settings settings, FailurePolicy policy, Map<String, String> terms) {
    ProcessInfo self = ProcessInfo.ofThisProcess(settings);
    Job.Access access = access(settings, self, terms, true);
    Newcomer.Admitted admitted =
        Newcomer.apply(settings, self, Objects.requireNonNull(access.rendezvous()), asList(terms));
    Admission admission = admitted.admission();
    JobDirectory directory = new JobDirectory(admission.job(), admission.members(), admitted.key());
    return start(
        admitted.rank(), admission, directory, admitted.socket(), access, policy, settings);
  }

  private static Job.Access access(
      Settings settings, ProcessInfo self, Map<String, String> terms, boolean usesRendezvous) {
    Optional<String> token = settings.text("token");
    if (token.isEmpty()) {
      return new Job.Access(null, null);
    }
    return new Job.Access(
        new Guests.Config(self, asList(terms), Hmac.ofToken(token.get()), settings.jobName()),
        usesRendezvous ? RunningJobs.at(settings, self).orElse(null) : null);
  }

  private static List<GuestMessage.Term> asList(Map<String, String> terms) {
    List<GuestMessage.Term> list = new ArrayList<>();
    for (Map.Entry<String, String> term : terms.entrySet()) {
      list.add(new GuestMessage.Term(term.getKey(), term.getValue()));
    }
    return list;
  }

  private static Job start(
      int rank,
      @Nullable Admission admission,
      JobDirectory directory,
      ServerSocketChannel socket,
      Job.Access access,
      FailurePolicy policy,
      Settings settings) {
    int jobRank = admission == null ? rank : admission.members().get(rank).jobRank();
    FailureDetector.Config config = directory.detectorConfig(jobRank, policy);
    try {
      SocketControlPlane controlPlane =
          new SocketControlPlane(config, socket, settings.threadName("ccl-control-" + jobRank));
      return new Job(rank, admission, directory, controlPlane, access, policy, settings);
    } catch (IOException e) {
      ControlReactor.closeQuietly(socket);
      throw new CclException("rank " + rank + " cannot serve its port: " + e, e);
    }
  }

  private static List<Job> ofThreads(int[] hosts, FailurePolicy policy, Settings settings) {
    InetSocketAddress address =
        new InetSocketAddress(
            Addresses.chosen(settings).orElseGet(InetAddress::getLoopbackAddress), 0);
    String hostName = HostNames.ofSystem();
    long pid = ProcessHandle.current().pid();
    List<Roster.Entry> entries = new ArrayList<>();
    int[] hostSizes = new int[hosts.length];
    for (int host : hosts) {
      entries.add(new Roster.Entry(0, host, hostSizes[host]++, hostName, pid, address));
    }
    JobDirectory directory =
        new JobDirectory(new Roster(ThreadLocalRandom.current().nextLong(), entries), null);
    List<Job> jobs = new ArrayList<>();
    for (ThreadControlPlane controlPlane : ThreadControlPlane.of(hosts.length)) {
      jobs.add(new Job(jobs.size(), null, directory, controlPlane, null, policy, settings));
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
