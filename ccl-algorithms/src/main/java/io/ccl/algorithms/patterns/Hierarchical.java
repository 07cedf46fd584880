package io.ccl.algorithms.patterns;

/**
 * Ranks reduce within their host, one rank of each host exchanges each element over the network,
 * and the results are distributed within the host. Hosts may be unequal and their ranks
 * interleaved.
 *
 * <p>Cost: up to 2 local rounds, and the network traffic of one rank per host. A large all-reduce
 * divides that traffic among as many ranks as the smallest host has. Preconditions: a commutative
 * operator whose partial results may be rounded. Fold order: within each host, then across hosts.
 */
final class Hierarchical {
  /**
   * With up to this many hosts, the many hops of a ring or a chain cost less than halving's extra
   * bytes.
   */
  private static final int MAX_RING_HOSTS = 12;

  private Hierarchical() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    switch (call.collective()) {
      case ALL_REDUCE -> allReduce(b, call, tile.output(), tile.input());
      case BROADCAST -> broadcast(b, call, tile.output());
      case REDUCE -> reduce(b, call, tile);
      case ALL_GATHER -> allGather(b, call.placement(), tile);
      case REDUCE_SCATTER -> reduceScatter(b, call.placement(), tile);
      case BARRIER -> barrier(b, call.placement());
      default -> throw call.unsupported();
    }
  }

  /** Returns the most shards that an all-reduce cuts a tile into. */
  static int shards(CallSpec call) {
    HostPlacement placement = call.placement();
    return placement.minRanksPerHost() * Math.min(placement.hosts(), MAX_RING_HOSTS);
  }

  private static void allReduce(ScheduleBuilder b, CallSpec call, Range out, Range in) {
    Team local = call.placement().local();
    int ownersPerHost = call.small() ? 1 : call.placement().minRanksPerHost();
    Star.sendShards(b, local, in, ownersPerHost);
    if (local.me() < ownersPerHost) {
      Range result = out.shard(local.me(), ownersPerHost);
      Range partial = Star.foldInAnyOrder(b, local, result, in.shard(local.me(), ownersPerHost));
      b.endRound();
      Team crossHost = call.placement().crossHost();
      if (call.small() || crossHost.size() == 1) {
        RecursiveDoubling.allReduce(b, crossHost, result, partial);
      } else if (Integer.bitCount(crossHost.size()) == 1 || crossHost.size() > MAX_RING_HOSTS) {
        RecursiveHalving.allReduce(b, crossHost, result, partial);
      } else {
        Ring.allReduce(b, crossHost, result, partial);
      }
      Star.sendToAll(b, local, result);
    } else {
      b.endRound();
    }
    Star.receiveShards(b, local, out, ownersPerHost);
  }

  private static void broadcast(ScheduleBuilder b, CallSpec call, Range data) {
    Team local = call.placement().local(call.root());
    if (local.me() == 0) {
      Team leaders = call.placement().leaders(call.root());
      if (call.small() || leaders.size() <= 2) {
        BinomialTree.broadcast(b, leaders, data);
      } else if (leaders.size() <= MAX_RING_HOSTS) {
        Pipeline.broadcast(b, leaders, data);
      } else {
        RecursiveHalving.broadcast(b, leaders, data);
      }
    }
    OneShot.broadcast(b, local, data);
  }

  private static void reduce(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team local = call.placement().local(call.root());
    if (local.me() > 0) {
      b.send(local.rank(0), tile.input());
      return;
    }
    Range work = call.isRoot() ? tile.output() : b.scratch(tile.input().count());
    Range partial = Star.foldInAnyOrder(b, local, work, tile.input());
    b.endRound();
    Team leaders = call.placement().leaders(call.root());
    if (call.small() || leaders.size() <= 2) {
      BinomialTree.reduce(b, leaders, work, partial);
    } else if (leaders.size() <= MAX_RING_HOSTS) {
      Pipeline.reduce(b, leaders, work, partial);
    } else {
      RecursiveHalving.reduce(b, leaders, work, partial);
    }
  }

  private static void allGather(ScheduleBuilder b, HostPlacement placement, Tile tile) {
    Team local = placement.local();
    Team order = placement.byHost();
    long[] starts = tile.packedStarts(order);
    Range store = b.scratch(2 * starts[order.size()]);
    if (local.me() == 0) {
      int first = order.me();
      b.copy(store.between(starts[first], starts[first + 1]), tile.input());
      for (int i = 1; i < local.size(); i++) {
        b.receive(local.rank(i), store.between(starts[first + i], starts[first + i + 1]));
      }
      b.endRound();
      Dissemination.allGather(b, placement.crossHost(), store, hostStarts(placement, starts));
    } else {
      b.send(local.rank(0), tile.input());
      b.endRound();
    }
    Range packed = store.slice(0, starts[order.size()]);
    OneShot.broadcast(b, local, packed);
    Packing.unpack(b, order, tile, packed);
  }

  private static void reduceScatter(ScheduleBuilder b, HostPlacement placement, Tile tile) {
    Team local = placement.local();
    Team order = placement.byHost();
    Range packed = Packing.pack(b, order, tile);
    if (local.me() > 0) {
      b.send(local.rank(0), packed);
      b.endRound();
      b.receive(local.rank(0), tile.output());
      return;
    }
    Star.foldInAnyOrder(b, local, packed, packed);
    b.endRound();
    long[] starts = tile.packedStarts(order);
    RecursiveHalving.reduceScatter(b, placement.crossHost(), packed, hostStarts(placement, starts));
    int first = order.me();
    for (int i = 1; i < local.size(); i++) {
      b.send(local.rank(i), packed.between(starts[first + i], starts[first + i + 1]));
    }
    b.copy(tile.output(), packed.between(starts[first], starts[first + 1]));
  }

  private static void barrier(ScheduleBuilder b, HostPlacement placement) {
    Team local = placement.local();
    Range token = b.scratch(1);
    if (local.me() == 0) {
      Star.receiveTokens(b, local);
      b.endRound();
      Dissemination.barrier(b, placement.crossHost());
    } else {
      b.send(local.rank(0), token);
      b.endRound();
    }
    OneShot.broadcast(b, local, token);
  }

  /** Returns where each host's blocks start, given where each rank's do when packed by host. */
  private static long[] hostStarts(HostPlacement placement, long[] rankStarts) {
    long[] starts = new long[placement.hosts() + 1];
    int ranks = 0;
    for (int host = 0; host < placement.hosts(); host++) {
      ranks += placement.ranksOn(host);
      starts[host + 1] = rankStarts[ranks];
    }
    return starts;
  }
}
