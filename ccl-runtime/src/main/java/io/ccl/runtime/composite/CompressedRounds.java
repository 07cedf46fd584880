package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.CclException;
import io.ccl.Compressor.Codec;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.Shards;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Exchanges and adds up the frames of a compressed all-reduce, a few blocks at a time.
 *
 * <p>Ranks first all-gather their frames' lengths. Then they all-gather the frames; or, if that
 * would move more bytes, they send each block's frames to one owner, and all-gather the owners'
 * uncompressed sums. Either way frames are added in rank order, so the bits are the same.
 */
final class CompressedRounds {
  private final CallScope scope;
  private final int rank;
  private final int size;
  private final int roundBlocks;
  private final FrameBuffer outgoing = new FrameBuffer();
  private final FrameBuffer incoming = new FrameBuffer();
  private final HostStaging sums = new HostStaging();
  // The length of rank r's frame for the round's block b is at r x blocks + b.
  private final int[] lengths;
  private final Buffer<Integer> lengthsBuffer;
  private final long[] sendCounts;
  private final long[] receiveCounts;
  private final int[] nextFrame;
  private long firstBlock;
  private int blocks;

  CompressedRounds(CallScope scope) {
    this.scope = scope;
    this.rank = scope.rank();
    this.size = scope.size();
    this.roundBlocks = Math.clamp(size, 16, 64);
    this.lengths = new int[size * roundBlocks];
    this.lengthsBuffer = Buffer.wrap(DataType.INT32, MemorySegment.ofArray(lengths));
    this.sendCounts = new long[size];
    this.receiveCounts = new long[size];
    this.nextFrame = new int[size];
  }

  void run(TiledValues values, Codec codec, int divisor) {
    for (firstBlock = 0; firstBlock < values.blocks(); firstBlock += blocks) {
      blocks = (int) Math.min(roundBlocks, values.blocks() - firstBlock);
      encode(values, codec);
      long frameBytes = shareLengths(values, codec);
      // An all-gather of the frames moves (size - 1) x frameBytes. Going through owners moves 1 /
      // size of that, plus (size - 1) x sumBytes.
      long sumBytes = elementsBefore(values, blocks) * values.type().byteSize();
      if (frameBytes - frameBytes / size <= sumBytes) {
        sendToAll(values, codec, divisor);
      } else {
        sendToOwners(values, codec, divisor);
      }
    }
  }

  private void encode(TiledValues values, Codec codec) {
    int end = 0;
    for (int b = 0; b < blocks; b++) {
      int maxBytes = CompressedFrames.maxBytes(codec, values.countOf(firstBlock + b));
      outgoing.ensureCapacity((long) end + maxBytes);
      ByteBuffer frame = outgoing.window(end, maxBytes);
      values.encode(firstBlock + b, codec, frame);
      lengths[rank * blocks + b] = frame.position() - end;
      end = frame.position();
    }
  }

  /** Returns the bytes in all ranks' frames. */
  private long shareLengths(TiledValues values, Codec codec) {
    long own = (long) rank * blocks;
    scope.run(Collective.ALL_GATHER, lengthsBuffer, own, lengthsBuffer, 0, blocks, null, 0);
    long total = 0;
    for (int b = 0; b < blocks; b++) {
      int limit = CompressedFrames.maxBytes(codec, values.countOf(firstBlock + b));
      for (int peer = 0; peer < size; peer++) {
        int length = lengths[peer * blocks + b];
        if (length < 0 || length > limit) {
          throw malformed(peer, "it has " + length + " bytes, of at most " + limit, null);
        }
        total += length;
      }
    }
    return total;
  }

  private void sendToAll(TiledValues values, Codec codec, int divisor) {
    prepareReceive(0, blocks);
    scope.runUneven(
        Collective.ALL_GATHER, outgoing.buffer(), 0, incoming.buffer(), 0, receiveCounts, null, 0);
    for (int b = 0; b < blocks; b++) {
      CompressionTile sum = addFrames(values, codec, b, divisor);
      values.store(firstBlock + b, sum.data, sum.count);
    }
  }

  private void sendToOwners(TiledValues values, Codec codec, int divisor) {
    for (int owner = 0; owner < size; owner++) {
      sendCounts[owner] = frameBytes(rank, firstOwnedBy(owner), firstOwnedBy(owner + 1));
    }
    int first = firstOwnedBy(rank);
    int end = firstOwnedBy(rank + 1);
    prepareReceive(first, end);
    scope.exchange(outgoing.buffer(), sendCounts, incoming.buffer(), receiveCounts);
    long count = elementsBefore(values, blocks);
    Buffer<?> all = sums.as(values.type(), count);
    for (int b = first; b < end; b++) {
      CompressionTile sum = addFrames(values, codec, b, divisor);
      scope.copy(all, elementsBefore(values, b), sum.data, 0, sum.count);
    }
    for (int owner = 0; owner < size; owner++) {
      receiveCounts[owner] =
          elementsBefore(values, firstOwnedBy(owner + 1))
              - elementsBefore(values, firstOwnedBy(owner));
    }
    scope.runUneven(
        Collective.ALL_GATHER, all, elementsBefore(values, first), all, 0, receiveCounts, null, 0);
    values.store(firstBlock, all, count);
  }

  /** Makes room for all ranks' frames of a range of the round's blocks. */
  private void prepareReceive(int first, int end) {
    long total = 0;
    for (int peer = 0; peer < size; peer++) {
      nextFrame[peer] = Math.toIntExact(total);
      receiveCounts[peer] = frameBytes(peer, first, end);
      total += receiveCounts[peer];
    }
    incoming.ensureCapacity(total);
  }

  private CompressionTile addFrames(TiledValues values, Codec codec, int block, int divisor) {
    CompressionTile sum = values.emptySum(firstBlock + block);
    for (int peer = 0; peer < size; peer++) {
      int length = lengths[peer * blocks + block];
      try {
        CompressedFrames.decode(incoming.window(nextFrame[peer], length), codec, sum);
      } catch (RuntimeException e) {
        throw malformed(peer, e.toString(), e);
      }
      nextFrame[peer] += length;
    }
    sum.stageResult(divisor);
    return sum;
  }

  private long frameBytes(int peer, int first, int end) {
    long bytes = 0;
    for (int b = first; b < end; b++) {
      bytes += lengths[peer * blocks + b];
    }
    return bytes;
  }

  private int firstOwnedBy(int owner) {
    return (int) Shards.offset(blocks, owner, size);
  }

  /** Returns the elements in the round's blocks before this one. */
  private long elementsBefore(TiledValues values, int block) {
    return Math.min((long) block * BLOCK_ELEMENTS, values.count() - firstBlock * BLOCK_ELEMENTS);
  }

  private static CclException malformed(int peer, String why, @Nullable Throwable cause) {
    return new CclException(
        "allReduceCompressed: rank %d sent a malformed payload (%s): do all ranks run the same codec?"
            .formatted(peer, why),
        cause);
  }
}
