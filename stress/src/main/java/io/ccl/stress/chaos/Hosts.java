package io.ccl.stress.chaos;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Simulated hosts: network namespaces on a bridge, whose packets can be dropped. They are destroyed
 * with the namespaces that scripts/chaos creates.
 */
final class Hosts {
  static final int COUNT = 4;

  private final Set<Integer> filtering = new TreeSet<>();

  Hosts() {
    if (!Boolean.getBoolean("chaos.isolated")) {
      throw new IllegalStateException("run scripts/chaos, which keeps this off your own network");
    }
    Shell.run("ip", "link", "add", "switch", "up", "type", "bridge");
    for (int host = 0; host < COUNT; host++) {
      String name = name(host);
      Shell.run("ip", "netns", "add", name);
      Shell.run("ip", "link", "add", "name", name, "type", "veth", "peer", "eth0", "netns", name);
      Shell.run("ip", "link", "set", name, "master", "switch", "up");
      Shell.run("ip", "-n", name, "address", "add", address(host) + "/24", "dev", "eth0");
      Shell.run("ip", "-n", name, "link", "set", "eth0", "up");
      Shell.run("ip", "-n", name, "link", "set", "lo", "up");
      nft(
          host,
          "add table inet chaos; add chain inet chaos in { type filter hook input priority 0; }");
    }
  }

  static String address(int host) {
    return "10.77.0." + (host + 1);
  }

  /** Returns a prefix that execs a command on a host, keeping the pid and the driver's mounts. */
  static List<String> enter(int host) {
    return List.of("nsenter", "--net=/run/netns/" + name(host));
  }

  /** Silently drops all that passes between these hosts and the others. */
  void partition(Set<Integer> side) {
    for (int host = 0; host < COUNT; host++) {
      List<String> unreachable = new ArrayList<>();
      for (int other = 0; other < COUNT; other++) {
        if (side.contains(other) != side.contains(host)) {
          unreachable.add(address(other));
        }
      }
      drop(host, "ip saddr { " + String.join(", ", unreachable) + " }");
    }
  }

  /** Drops a share of all packets between hosts. */
  void lose(int percent) {
    for (int host = 0; host < COUNT; host++) {
      drop(host, "iifname eth0 numgen random mod 100 < " + percent);
    }
  }

  void heal() {
    filtering.forEach(host -> nft(host, "flush chain inet chaos in"));
    filtering.clear();
  }

  private void drop(int host, String match) {
    filtering.add(host);
    nft(host, "add rule inet chaos in " + match + " drop");
  }

  private static void nft(int host, String commands) {
    Shell.run(enter(host).getFirst(), enter(host).getLast(), "nft", commands);
  }

  private static String name(int host) {
    return "host" + host;
  }
}
