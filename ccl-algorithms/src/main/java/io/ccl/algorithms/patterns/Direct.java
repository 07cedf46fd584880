package io.ccl.algorithms.patterns;

/**
 * Each block or shard goes straight to the rank that owns it, and results come straight back.
 *
 * <p>Cost: 2 rounds for all-reduce, reduce, broadcast and scans, and 1 for the others; as many
 * bytes as a ring; n - 1 peers. Preconditions: none. Fold order: from the left in rank order, in
 * one step if the call requires it. If any order will do, ranks are folded in descending order from
 * the owner, which needs no scratch.
 */
final class Direct {
  private Direct() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    Team world = call.placement().world();
    switch (call.collective()) {
      case ALL_REDUCE -> allReduce(b, call, world, tile);
      case REDUCE -> reduce(b, call, world, tile);
      case BROADCAST -> broadcast(b, world.startingAt(call.root()), tile.output());
      case ALL_GATHER -> {
        Star.sendToAll(b, world, tile.input());
        receiveBlocks(b, world, tile);
      }
      case REDUCE_SCATTER -> {
        sendBlocks(b, world, tile);
        Star.fold(b, call, tile.output(), tile.input(call.rank()));
      }
      case ALL_TO_ALL -> {
        sendBlocks(b, world, tile);
        for (int i = 1; i < world.size(); i++) {
          Pairwise.receiveBlock(b, world.rank(world.me() - i), tile, b.scratch(tile.longest()));
        }
        b.copy(tile.output(call.rank()), tile.input(call.rank()));
      }
      case GATHER -> {
        if (call.isRoot()) {
          receiveBlocks(b, world, tile);
        } else {
          b.send(call.root(), tile.input());
        }
      }
      case SCATTER -> {
        if (call.isRoot()) {
          sendBlocks(b, world, tile);
          b.copy(tile.output(), tile.input(call.rank()));
        } else {
          b.receive(call.root(), tile.output());
        }
      }
      case SCAN, EXCLUSIVE_SCAN -> DirectScan.emit(b, call, tile);
      default -> throw call.unsupported();
    }
  }

  private static void allReduce(ScheduleBuilder b, CallSpec call, Team world, Tile tile) {
    Range result = tile.output().shard(world.me(), world.size());
    reduceShards(b, call, result, tile.input());
    Star.sendToAll(b, world, result);
    Star.receiveShards(b, world, tile.output(), world.size());
  }

  private static void reduce(ScheduleBuilder b, CallSpec call, Team world, Tile tile) {
    Range shard = tile.output().shard(world.me(), world.size());
    Range result = call.isRoot() ? shard : b.scratch(shard.count());
    reduceShards(b, call, result, tile.input());
    if (call.isRoot()) {
      Star.receiveShards(b, world, tile.output(), world.size());
    } else {
      b.send(call.root(), result);
    }
  }

  private static void reduceShards(ScheduleBuilder b, CallSpec call, Range result, Range input) {
    Star.sendShards(b, call.placement().world(), input, call.size());
    Star.fold(b, call, result, input.shard(call.rank(), call.size()));
    b.endRound();
  }

  /**
   * The root, which is member 0, scatters shards to the other members, and they all-gather them.
   */
  private static void broadcast(ScheduleBuilder b, Team team, Range data) {
    int others = team.size() - 1;
    if (team.me() == 0) {
      for (int i = 0; i < others; i++) {
        b.send(team.rank(1 + i), data.shard(i, others));
      }
      return;
    }
    int mine = team.me() - 1;
    b.receive(team.rank(0), data.shard(mine, others));
    b.endRound();
    for (int i = 1; i < others; i++) {
      b.send(team.rank(1 + (mine + i) % others), data.shard(mine, others));
      b.receive(team.rank(1 + Math.floorMod(mine - i, others)), data.shard(mine - i, others));
    }
  }

  private static void sendBlocks(ScheduleBuilder b, Team world, Tile tile) {
    for (int i = 1; i < world.size(); i++) {
      int peer = world.rank(world.me() + i);
      b.send(peer, tile.input(peer));
    }
  }

  private static void receiveBlocks(ScheduleBuilder b, Team world, Tile tile) {
    for (int i = 1; i < world.size(); i++) {
      int peer = world.rank(world.me() - i);
      b.receive(peer, tile.output(peer));
    }
    b.copy(tile.output(world.me()), tile.input());
  }
}
