package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.Compressor;
import io.ccl.Compressor.Codec;
import io.ccl.internal.Shards;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.List;

/**
 * The compressed reduce-scatter, the compressed all-gather, and the all-reduce that is one after
 * the other. A round moves the same few blocks of every rank's shard.
 *
 * <p>Whichever rank compresses a block, be it of its input or of a sum, adds its residual first and
 * keeps the error there. So one residual serves all phases.
 */
final class CompressedShards extends CompressionPipeline {
  /** Bounds the memory of a round, by making blocks shorter if there are many ranks. */
  private static final int ROUND_ELEMENTS = 1 << 22;

  private static final int LEAST_BLOCK = 1024;
  private static final int BLOCKS_OF_FEW_RANKS = 16;

  private final TiledValues values;
  private final Codec exact;
  private final List<ShardHop> direct;
  private final List<ShardHop> byHost;
  private final boolean hasOneHost;
  private final int[] everyRank;
  private final int blockLength;
  private final Frames parts = new Frames();
  private final Frames sums = new Frames();
  private final long[] sendCounts;
  private final long[] receiveCounts;

  // The call that is running.
  private List<ShardHop> hops = List.of();
  private Codec codec;
  private Codec gatherCodec;
  private boolean gathers;
  private int divisor;
  private int blocksPerShard;

  CompressedShards(CallScope scope, TiledValues values) {
    super(scope);
    this.values = values;
    this.exact = Compressor.none().newCodec(values.type());
    this.codec = exact;
    this.gatherCodec = exact;
    this.direct = ShardHop.direct(rank, size);
    this.byHost = ShardHop.byHost(rank, scope.hosts());
    this.hasOneHost = byHost.size() == 1;
    this.everyRank = direct.getFirst().senders;
    this.blockLength =
        Math.clamp(Integer.highestOneBit(ROUND_ELEMENTS / size), LEAST_BLOCK, BLOCK_ELEMENTS);
    this.sendCounts = new long[size];
    this.receiveCounts = new long[size];
  }

  void run(Collective collective, Codec newCodec, boolean onlyBetweenHosts, int newDivisor) {
    codec = newCodec;
    gatherCodec = onlyBetweenHosts && hasOneHost ? exact : codec;
    hops = collective == Collective.ALL_GATHER ? List.of() : onlyBetweenHosts ? byHost : direct;
    gathers = collective != Collective.REDUCE_SCATTER;
    divisor = newDivisor;
    long blocks = Math.ceilDiv(Shards.count(values.count(), 0, size), blockLength);
    blocksPerShard = (int) Math.min(blocks, Math.max(1, BLOCKS_OF_FEW_RANKS / size));
    runRounds(Math.ceilDiv(blocks, blocksPerShard));
  }

  @Override
  int blocksToEncode(long round) {
    return (hops.isEmpty() ? 1 : size) * blocksPerShard;
  }

  @Override
  void encode(long round, int index, Frames frames) {
    int shard = hops.isEmpty() ? rank : index / blocksPerShard;
    int block = index % blocksPerShard;
    values.load(start(round, shard, block), length(round, shard, block));
    Codec chosen =
        hops.isEmpty() ? gatherCodec : codec(hops.getFirst(), hops.getFirst().targets[shard]);
    append(round, shard, block, chosen, frames);
  }

  @Override
  int transfer(long round, Frames encoded, Frames received) {
    Frames outgoing = encoded;
    for (int h = 0; h < hops.size(); h++) {
      ShardHop hop = hops.get(h);
      exchange(hop, outgoing, parts);
      outgoing = sums;
      sums.clear();
      for (int index = 0; index < hop.received.length * blocksPerShard; index++) {
        int shard = hop.received[index / blocksPerShard];
        int block = index % blocksPerShard;
        addParts(hop, index, length(round, shard, block));
        if (h + 1 < hops.size()) {
          append(round, shard, block, codec(hops.get(h + 1), shard), sums);
        } else if (gathers) {
          append(round, shard, block, gatherCodec, sums);
        } else {
          values.storeSum(start(round, shard, block), divisor);
        }
      }
    }
    if (!gathers) {
      return 0;
    }
    allGather(outgoing, received);
    return size * blocksPerShard;
  }

  @Override
  void decode(long round, int index, Frames received) {
    int shard = index / blocksPerShard;
    int length = length(round, shard, index % blocksPerShard);
    if (length > 0) {
      received.decode(index, shard, gatherCodec, values.emptySum(length));
      values.storeSum(start(round, shard, index % blocksPerShard), divisor);
    }
  }

  /** Appends the tile's frame. A block beyond the end of its shard has an empty one. */
  private void append(long round, int shard, int block, Codec chosen, Frames frames) {
    if (length(round, shard, block) == 0) {
      frames.add(0);
    } else {
      values.encode(start(round, shard, block), chosen, true, frames);
    }
  }

  /** Leaves the sum of all senders' frames of a block in the tile. */
  private void addParts(ShardHop hop, int index, int length) {
    CompressionTile sum = values.emptySum(length);
    for (int s = 0; length > 0 && s < hop.senders.length; s++) {
      int frame = s * hop.received.length * blocksPerShard + index;
      parts.decode(frame, hop.senders[s], codec(hop, hop.senders[s]), sum);
    }
  }

  private void exchange(ShardHop hop, Frames outgoing, Frames incoming) {
    int each = hop.received.length * blocksPerShard;
    Arrays.fill(sendCounts, 0);
    Arrays.fill(receiveCounts, 0);
    for (int target : hop.targets) {
      sendCounts[target] += blocksPerShard;
    }
    for (int sender : hop.senders) {
      receiveCounts[sender] = each;
    }
    scope.exchange(
        outgoing.lengths(0),
        sendCounts,
        incoming.lengths(each * hop.senders.length),
        receiveCounts);
    expect(hop.senders, each, incoming);
    Arrays.fill(sendCounts, 0);
    for (int i = 0; i < hop.targets.length; i++) {
      sendCounts[hop.targets[i]] += outgoing.bytes(i * blocksPerShard, (i + 1) * blocksPerShard);
    }
    scope.exchange(outgoing.buffer(), sendCounts, incoming.buffer(), receiveCounts);
  }

  private void allGather(Frames outgoing, Frames incoming) {
    scope.run(
        Collective.ALL_GATHER,
        outgoing.lengths(0),
        0,
        incoming.lengths(size * blocksPerShard),
        0,
        blocksPerShard,
        null,
        0);
    expect(everyRank, blocksPerShard, incoming);
    scope.runUneven(
        Collective.ALL_GATHER, outgoing.buffer(), 0, incoming.buffer(), 0, receiveCounts, null, 0);
  }

  /**
   * Checks the lengths that have arrived, makes room for the frames, and sets the receive counts.
   */
  private void expect(int[] senders, int each, Frames incoming) {
    int longest = (int) Math.min(blockLength, Shards.count(values.count(), 0, size));
    int limit =
        Math.max(
            CompressedFrames.maxBytes(codec, longest), CompressedFrames.maxBytes(exact, longest));
    incoming.clear();
    for (int s = 0; s < senders.length; s++) {
      for (int frame = s * each; frame < (s + 1) * each; frame++) {
        incoming.add(Frames.checkLength(incoming.length(frame), limit, senders[s]));
      }
      receiveCounts[senders[s]] = incoming.bytes(s * each, (s + 1) * each);
    }
    incoming.reserve();
  }

  private Codec codec(ShardHop hop, int peer) {
    return hop.isCompressed.test(peer) ? codec : exact;
  }

  private long start(long round, int shard, int block) {
    long offset = (round * blocksPerShard + block) * blockLength;
    return Shards.offset(values.count(), shard, size)
        + Math.min(offset, Shards.count(values.count(), shard, size));
  }

  private int length(long round, int shard, int block) {
    return (int) (start(round, shard, block + 1) - start(round, shard, block));
  }
}
