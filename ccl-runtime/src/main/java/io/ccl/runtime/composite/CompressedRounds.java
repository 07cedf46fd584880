package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.Compressor.Codec;
import io.ccl.internal.Buffer;
import io.ccl.internal.Shards;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;

/**
 * An all-reduce that compresses each rank's values once, and never a sum.
 *
 * <p>Ranks first all-gather their frames' lengths. Then they all-gather the frames; or, if that
 * would move more bytes, they send each block's frames to one owner, and all-gather the owners'
 * uncompressed sums. Either way frames are added in rank order, so the bits are the same.
 */
final class CompressedRounds extends CompressionPipeline {
  private final int roundBlocks;
  private final HostStaging sums = new HostStaging();
  // Only its lengths are used. That of rank r's frame for the round's block b is at r x blocks + b.
  private final Frames announced = new Frames();
  private final long[] sendCounts;
  private final long[] receiveCounts;
  private final int[] framesOfBlock;
  private final TiledValues values;
  private Codec codec;
  private int divisor;

  CompressedRounds(CallScope scope, TiledValues values, Codec codec) {
    super(scope);
    this.values = values;
    this.codec = codec;
    // A round of few blocks stays in the processor's cache, but each rank should own one.
    this.roundBlocks = Math.clamp(size, 4, 64);
    this.framesOfBlock = new int[size];
    this.sendCounts = new long[size];
    this.receiveCounts = new long[size];
  }

  void run(Codec newCodec, int newDivisor) {
    codec = newCodec;
    divisor = newDivisor;
    codec.survey(values);
    runRounds(Math.ceilDiv(values.blocks(), roundBlocks));
  }

  @Override
  int blocksToEncode(long round) {
    return (int) Math.min(roundBlocks, values.blocks() - round * roundBlocks);
  }

  @Override
  void encode(long round, int block, Frames frames) {
    values.loadAndEncode(start(round, block), length(round, block), codec, frames);
  }

  @Override
  int transfer(long round, Frames encoded, Frames received) {
    int blocks = blocksToEncode(round);
    long frameBytes = shareLengths(round, blocks, encoded);
    // An all-gather of the frames moves (size - 1) x frameBytes. Going through owners moves 1 /
    // size of that, plus (size - 1) x sumBytes.
    long sumBytes = (start(round, blocks) - start(round, 0)) * values.type().byteSize();
    if (frameBytes - frameBytes / size > sumBytes) {
      sendToOwners(round, blocks, encoded, received);
      return 0;
    }
    expect(blocks, 0, blocks, received);
    scope.runUneven(
        Collective.ALL_GATHER, encoded.buffer(), 0, received.buffer(), 0, receiveCounts, null, 0);
    return blocks;
  }

  @Override
  void decode(long round, int block, Frames received) {
    for (int peer = 0; peer < size; peer++) {
      framesOfBlock[peer] = peer * blocksToEncode(round) + block;
    }
    if (!values.tryStoreSum(
        start(round, block), length(round, block), codec, received, framesOfBlock, divisor)) {
      addFrames(length(round, block), received, block, blocksToEncode(round));
      values.storeSum(start(round, block), divisor);
    }
  }

  /** Returns the bytes in all ranks' frames. */
  private long shareLengths(long round, int blocks, Frames encoded) {
    Buffer<Integer> all = announced.lengths(size * blocks);
    scope.run(Collective.ALL_GATHER, encoded.lengths(blocks), 0, all, 0, blocks, null, 0);
    long total = 0;
    for (int block = 0; block < blocks; block++) {
      int limit = CompressedFrames.maxBytes(codec, length(round, block));
      for (int peer = 0; peer < size; peer++) {
        total += Frames.checkLength(announced.length(peer * blocks + block), limit, peer);
      }
    }
    return total;
  }

  private void sendToOwners(long round, int blocks, Frames encoded, Frames received) {
    for (int owner = 0; owner < size; owner++) {
      sendCounts[owner] = encoded.bytes(firstOwned(blocks, owner), firstOwned(blocks, owner + 1));
    }
    int first = firstOwned(blocks, rank);
    int end = firstOwned(blocks, rank + 1);
    expect(blocks, first, end, received);
    scope.exchange(encoded.buffer(), sendCounts, received.buffer(), receiveCounts);
    long base = start(round, 0);
    long count = start(round, blocks) - base;
    Buffer<?> all = sums.as(values.type(), count);
    for (int block = first; block < end; block++) {
      CompressionTile sum = addFrames(length(round, block), received, block - first, end - first);
      sum.stageResult(divisor);
      scope.copy(all, start(round, block) - base, sum.data, 0, sum.count);
    }
    for (int owner = 0; owner < size; owner++) {
      receiveCounts[owner] =
          start(round, firstOwned(blocks, owner + 1)) - start(round, firstOwned(blocks, owner));
    }
    long own = start(round, first) - base;
    scope.runUneven(Collective.ALL_GATHER, all, own, all, 0, receiveCounts, null, 0);
    values.store(base, all, count);
  }

  /** Makes room for all ranks' frames of a range of the round's blocks. */
  private void expect(int blocks, int first, int end, Frames received) {
    received.clear();
    for (int peer = 0; peer < size; peer++) {
      for (int block = first; block < end; block++) {
        received.add(announced.length(peer * blocks + block));
      }
      receiveCounts[peer] = received.bytes(peer * (end - first), (peer + 1) * (end - first));
    }
    received.reserve();
  }

  private CompressionTile addFrames(int length, Frames received, int index, int framesPerRank) {
    CompressionTile sum = values.emptySum(length);
    for (int peer = 0; peer < size; peer++) {
      received.decode(peer * framesPerRank + index, peer, codec, sum);
    }
    return sum;
  }

  private int firstOwned(int blocks, int owner) {
    return (int) Shards.offset(blocks, owner, size);
  }

  private long start(long round, int block) {
    return Math.min((round * roundBlocks + block) * BLOCK_ELEMENTS, values.count());
  }

  private int length(long round, int block) {
    return values.countOf(round * roundBlocks + block);
  }
}
