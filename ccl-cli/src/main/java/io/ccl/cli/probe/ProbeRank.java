package io.ccl.cli.probe;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.ObjectCodec;
import io.ccl.ReduceOp;
import io.ccl.cli.support.Commands;
import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.UsageException;
import io.ccl.internal.HostNames;
import io.ccl.spi.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/**
 * One rank of {@code ccl probe}. The lowest rank of each host measures. In each round of a
 * round-robin tournament every host has at most one partner, so all pairs take as many rounds as
 * there are hosts.
 */
public final class ProbeRank implements Callable<Integer> {
  @Mixin private ProbeOptions options = new ProbeOptions();

  /** Takes the arguments of {@code ccl probe}. */
  public static void main(String[] args) {
    System.exit(Commands.configure(new CommandLine(new ProbeRank())).execute(args));
  }

  /** Returns a host's partner in a round, which is the host itself if it has none. */
  static int partner(int host, int round, int hosts) {
    return Math.floorMod(round - host, hosts);
  }

  @Override
  public Integer call() {
    LinkMatrix links;
    try (Communicator world = Ccl.join()) {
      String own = HostNames.inLinkTable(Settings.of(CclOptions.builder().build()), world.rank());
      List<String> hostOfRank = world.objects(ObjectCodec.strings()).allGather(own);
      List<String> hosts = hostOfRank.stream().distinct().toList();
      UsageException.unless(
          hosts.size() > 1,
          "all ranks are on "
              + own
              + ": start ccl probe on 2 or more hosts, with CCL_HOST_ID set if their names are"
              + " equal");
      links = measure(world, hostOfRank, hosts);
      if (world.rank() != 0) {
        return 0;
      }
    }
    System.out.print(LinkReport.text(links));
    OutputFiles.write(options.output, links.table());
    Path html = options.html;
    if (html != null) {
      OutputFiles.write(html, LinkReport.html(links));
    }
    System.out.println("To use the table, set CCL_LINKS_FILE=" + options.output.toAbsolutePath());
    return 0;
  }

  private LinkMatrix measure(Communicator world, List<String> hostOfRank, List<String> hosts) {
    int n = hosts.size();
    int host = hosts.indexOf(hostOfRank.get(world.rank()));
    boolean measures = hostOfRank.indexOf(hosts.get(host)) == world.rank();
    double[] micros = new double[n * n];
    double[] gigabits = new double[n * n];
    try (PairProbe probe = new PairProbe(world, options.millis, measures)) {
      for (int round = 0; round < n; round++) {
        int other = partner(host, round, n);
        if (measures && other != host) {
          int peer = hostOfRank.indexOf(hosts.get(other));
          micros[host * n + other] = probe.latencyMicros(peer);
          gigabits[host * n + other] = probe.sendGigabits(peer);
        }
        world.barrier();
      }
    }
    world.allReduce(micros, ReduceOp.MAX);
    world.allReduce(gigabits, ReduceOp.MAX);
    return new LinkMatrix(hosts, micros, gigabits);
  }
}
