package io.ccl.runtime.composite;

import static io.ccl.runtime.trace.CallSignature.NONE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.internal.Buffer;
import io.ccl.internal.Operation;
import io.ccl.internal.Operation.ReceivedBlocks;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The calls whose blocks differ in length. Each first exchanges the lengths that the blocks really
 * have, so that all ranks plan alike; a rank whose caller passed counts then compares those with
 * the real lengths.
 */
final class UnevenCalls {
  private static final String WITH_COUNTS = "with counts";

  private final CallScope scope;
  private final Signatures signatures;
  private final int rank;
  private final long[] sentCounts;
  private final long[] peerCounts;
  private final Buffer<Long> sentCountsBuffer;
  private final Buffer<Long> peerCountsBuffer;

  UnevenCalls(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
    this.rank = scope.rank();
    this.sentCounts = new long[scope.size()];
    this.peerCounts = new long[scope.size()];
    this.sentCountsBuffer = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(sentCounts));
    this.peerCountsBuffer = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(peerCounts));
  }

  void run(Operation<?> call) {
    Collective collective = call.collective;
    Buffer<?> own = ownBlock(collective, call.in, call.out);
    boolean rooted = collective == Collective.GATHER || collective == Collective.SCATTER;
    signatures.begin(
        collective.methodName(), own.type(), call.op, NONE, rooted ? call.root : NONE, WITH_COUNTS);
    scope.run(call, agreeOnCounts(collective, own, call.counts));
    scope.end();
  }

  /** Returns the buffer that holds only this rank's block, which every rank has. */
  static Buffer<?> ownBlock(
      Collective collective, @Nullable Buffer<?> in, @Nullable Buffer<?> out) {
    boolean gathers = collective == Collective.ALL_GATHER || collective == Collective.GATHER;
    return Objects.requireNonNull(gathers ? in : out);
  }

  /** Returns the length of each rank's block, in an array that the next call reuses. */
  long[] agreeOnCounts(Collective collective, Buffer<?> own, long @Nullable [] counts) {
    allGatherCount(own.count());
    int peer = counts == null ? -1 : Arrays.mismatch(counts, peerCounts);
    if (counts != null && peer >= 0) {
      throw new MismatchException(
          "%s: ranks disagree on a count: rank %d has counts[%d] = %d, but rank %d has %d elements"
              .formatted(
                  collective.methodName(), rank, peer, counts[peer], peer, peerCounts[peer]));
    }
    return peerCounts;
  }

  @SuppressWarnings("NullAway") // An all-to-all with counts has these arguments.
  void allToAll(Operation<?> call) {
    signatures.begin("allToAll", call.in.type(), null, NONE, NONE, WITH_COUNTS);
    agreeOnCounts(call.counts, call.receiveCounts);
    scope.run(call, peerCounts);
    scope.end();
  }

  /** Throws unless each peer sends this rank what it expects to receive. */
  void agreeOnCounts(long[] sendCounts, long[] receiveCounts) {
    exchangeCounts(sendCounts);
    int peer = Arrays.mismatch(receiveCounts, peerCounts);
    if (peer >= 0) {
      throw new MismatchException(
          ("allToAll: ranks disagree on a count: rank %d has receiveCounts[%d] = %d,"
                  + " but rank %d has sendCounts[%d] = %d")
              .formatted(rank, peer, receiveCounts[peer], peer, rank, peerCounts[peer]));
    }
  }

  <T> ReceivedBlocks<T> gatherVariable(Collective collective, Buffer<T> in, int root) {
    boolean toAll = collective == Collective.ALL_GATHER;
    boolean receives = toAll || rank == root;
    signatures.begin(
        toAll ? "allGatherVariable" : "gatherVariable",
        in.type(),
        null,
        NONE,
        toAll ? NONE : root,
        "");
    allGatherCount(in.count());
    ReceivedBlocks<T> result =
        allocate(in.type(), receives ? peerCounts.clone() : new long[peerCounts.length]);
    scope.runUneven(collective, in, 0, receives ? result.data() : null, 0, peerCounts, null, root);
    scope.end();
    return result;
  }

  <T> ReceivedBlocks<T> scatterVariable(
      DataType<T> type, @Nullable Buffer<?> in, long @Nullable [] counts, int root) {
    signatures.begin("scatterVariable", type, null, NONE, root, "");
    if (rank == root) {
      System.arraycopy(Objects.requireNonNull(counts), 0, peerCounts, 0, peerCounts.length);
    }
    scope.run(
        Collective.BROADCAST,
        peerCountsBuffer,
        0,
        peerCountsBuffer,
        0,
        peerCounts.length,
        null,
        root);
    long[] bySource = new long[peerCounts.length];
    bySource[root] = peerCounts[rank];
    ReceivedBlocks<T> result = allocate(type, bySource);
    scope.runUneven(Collective.SCATTER, in, 0, result.data(), 0, peerCounts, null, root);
    scope.end();
    return result;
  }

  <T> ReceivedBlocks<T> allToAllVariable(Buffer<T> in, long[] sendCounts) {
    signatures.begin("allToAllVariable", in.type(), null, NONE, NONE, "");
    exchangeCounts(sendCounts);
    ReceivedBlocks<T> result = allocate(in.type(), peerCounts.clone());
    scope.exchange(in, sentCounts, result.data(), peerCounts);
    scope.end();
    return result;
  }

  byte[] broadcastBytes(byte @Nullable [] data, int root) {
    signatures.begin("broadcastBytes", DataType.INT8, null, NONE, root, "");
    peerCounts[0] = data == null ? 0 : data.length;
    scope.run(Collective.BROADCAST, peerCountsBuffer, 0, peerCountsBuffer, 0, 1, null, root);
    byte[] copy = data == null ? new byte[Math.toIntExact(peerCounts[0])] : data.clone();
    Buffer<Byte> buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(copy));
    scope.run(Collective.BROADCAST, buffer, 0, buffer, 0, copy.length, null, root);
    scope.end();
    return copy;
  }

  List<byte[]> allGatherBytes(byte[] data) {
    signatures.begin("allGatherBytes", DataType.INT8, null, NONE, NONE, "");
    allGatherCount(data.length);
    MemorySegment all = HostStaging.allocate(total(peerCounts));
    Buffer<Byte> in = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(data));
    scope.runUneven(
        Collective.ALL_GATHER, in, 0, Buffer.wrap(DataType.INT8, all), 0, peerCounts, null, 0);
    scope.end();
    List<byte[]> blocks = new ArrayList<>(peerCounts.length);
    long offset = 0;
    for (long count : peerCounts) {
      blocks.add(all.asSlice(offset, count).toArray(JAVA_BYTE));
      offset += count;
    }
    return Collections.unmodifiableList(blocks);
  }

  /** Returns every rank's numbers, of whatever length. It is part of a call that has begun. */
  long[][] allGather(long[] own) {
    allGatherCount(own.length);
    long[] all = new long[Math.toIntExact(total(peerCounts))];
    Buffer<Long> in = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(own));
    Buffer<Long> out = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(all));
    scope.runUneven(Collective.ALL_GATHER, in, 0, out, 0, peerCounts, null, 0);
    long[][] byRank = new long[peerCounts.length][];
    for (int peer = 0, at = 0; peer < byRank.length; at += byRank[peer++].length) {
      byRank[peer] = Arrays.copyOfRange(all, at, at + (int) peerCounts[peer]);
    }
    return byRank;
  }

  private void allGatherCount(long ownCount) {
    sentCounts[0] = ownCount;
    scope.run(Collective.ALL_GATHER, sentCountsBuffer, 0, peerCountsBuffer, 0, 1, null, 0);
  }

  private void exchangeCounts(long[] sendCounts) {
    System.arraycopy(sendCounts, 0, sentCounts, 0, sentCounts.length);
    scope.run(Collective.ALL_TO_ALL, sentCountsBuffer, 0, peerCountsBuffer, 0, 1, null, 0);
  }

  private <T> ReceivedBlocks<T> allocate(DataType<T> type, long[] counts) {
    return new ReceivedBlocks<>(scope.allocateResult(type, total(counts)), counts);
  }

  private static long total(long[] counts) {
    long total = 0;
    for (int peer = 0; peer < counts.length; peer++) {
      if (counts[peer] < 0 || counts[peer] > Long.MAX_VALUE / 16 - total) {
        throw new CclException("rank " + peer + " sent the impossible count " + counts[peer]);
      }
      total += counts[peer];
    }
    return total;
  }
}
