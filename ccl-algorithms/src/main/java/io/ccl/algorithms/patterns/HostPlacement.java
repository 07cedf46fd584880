package io.ccl.algorithms.patterns;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Which ranks share a host, from one rank's viewpoint. */
public final class HostPlacement {
  private final int rank;
  private final Team world;
  private final Team byHost;
  private final int[] hostOf;
  private final int[][] members;

  /**
   * Takes a number per rank that is equal for ranks of one host.
   *
   * @param order the hosts' order in rings, where a host's index is that of its lowest rank among
   *     the hosts' lowest ranks; or nothing, to keep that order
   */
  public HostPlacement(int rank, List<Integer> hosts, int... order) {
    int[] all = new int[hosts.size()];
    Map<Integer, List<Integer>> groups = new LinkedHashMap<>();
    for (int r = 0; r < all.length; r++) {
      all[r] = r;
      List<Integer> group = groups.get(hosts.get(r));
      if (group == null) {
        group = new ArrayList<>();
        groups.put(hosts.get(r), group);
      }
      group.add(r);
    }
    hostOf = new int[all.length];
    members = new int[groups.size()][];
    int[] sorted = new int[all.length];
    List<List<Integer>> byLowestRank = new ArrayList<>(groups.values());
    int next = 0;
    for (int host = 0; host < members.length; host++) {
      List<Integer> group = byLowestRank.get(order.length == 0 ? host : order[host]);
      members[host] = new int[group.size()];
      for (int i = 0; i < group.size(); i++) {
        int member = group.get(i);
        members[host][i] = member;
        hostOf[member] = host;
        sorted[next++] = member;
      }
    }
    this.rank = rank;
    this.world = new Team(all, rank);
    this.byHost = new Team(sorted, rank);
  }

  /** Returns the number of hosts. */
  public int hosts() {
    return members.length;
  }

  /** Returns all ranks in rank order. */
  Team world() {
    return world;
  }

  /** Returns all ranks, host by host, so that a ring over them leaves each host once. */
  Team byHost() {
    return byHost;
  }

  /** Returns the ranks of this host. */
  Team local() {
    return new Team(members[hostOf[rank]], rank);
  }

  /** Returns the ranks of this host, starting with the root if it is among them. */
  Team local(int root) {
    return hostOf[root] == hostOf[rank] ? local().startingAt(root) : local();
  }

  /** Returns the rank on each host that has this rank's local index. Every host must have one. */
  Team crossHost() {
    int place = local().me();
    int[] crossHost = new int[members.length];
    for (int host = 0; host < crossHost.length; host++) {
      crossHost[host] = members[host][place];
    }
    return new Team(crossHost, rank);
  }

  /**
   * Returns the first of each host's {@link #local(int)} team, root first. This rank must be among
   * them.
   */
  Team leaders(int root) {
    int[] leaders = new int[members.length];
    for (int host = 0; host < leaders.length; host++) {
      leaders[host] = host == hostOf[root] ? root : members[host][0];
    }
    return new Team(leaders, rank).startingAt(root);
  }

  int ranksOn(int host) {
    return members[host].length;
  }

  int minRanksPerHost() {
    int fewest = Integer.MAX_VALUE;
    for (int[] host : members) {
      fewest = Math.min(fewest, host.length);
    }
    return fewest;
  }
}
