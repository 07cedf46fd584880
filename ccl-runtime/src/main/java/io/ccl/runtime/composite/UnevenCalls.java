package io.ccl.runtime.composite;

import static io.ccl.runtime.trace.CallSignature.NONE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.Composites.Arrived;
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
 * have, so that all ranks plan alike; a rank that was told what to expect then compares.
 */
final class UnevenCalls {
  private static final String WITH_COUNTS = "with counts";

  private final CallScope scope;
  private final Signatures signatures;
  private final int rank;
  private final long[] told;
  private final long[] heard;
  private final Buffer<Long> toldBuffer;
  private final Buffer<Long> heardBuffer;
  private @Nullable Buffer<?> unfinishedResult;

  UnevenCalls(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
    this.rank = scope.rank();
    this.told = new long[scope.size()];
    this.heard = new long[scope.size()];
    this.toldBuffer = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(told));
    this.heardBuffer = Buffer.wrap(DataType.INT64, MemorySegment.ofArray(heard));
  }

  void run(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long @Nullable [] counts,
      @Nullable ReduceOp op,
      int root) {
    boolean gathers = collective == Collective.ALL_GATHER || collective == Collective.GATHER;
    boolean rooted = collective == Collective.GATHER || collective == Collective.SCATTER;
    Buffer<?> own = Objects.requireNonNull(gathers ? in : out);
    use(in, false);
    use(out, true);
    signatures.begin(
        collective.methodName(), own.type(), op, NONE, rooted ? root : NONE, WITH_COUNTS);
    hearFromAll(own.count());
    int peer = counts == null ? -1 : Arrays.mismatch(counts, heard);
    if (counts != null && peer >= 0) {
      throw new MismatchException(
          "%s: ranks disagree on a count: rank %d has counts[%d] = %d, but rank %d has %d elements"
              .formatted(collective.methodName(), rank, peer, counts[peer], peer, heard[peer]));
    }
    scope.runUneven(collective, in, 0, out, 0, heard, op, root);
    scope.end();
  }

  void allToAll(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    use(in, false);
    use(out, true);
    signatures.begin("allToAll", in.type(), null, NONE, NONE, WITH_COUNTS);
    hearFromEach(sendCounts);
    int peer = Arrays.mismatch(receiveCounts, heard);
    if (peer >= 0) {
      throw new MismatchException(
          ("allToAll: ranks disagree on a count: rank %d has receiveCounts[%d] = %d,"
                  + " but rank %d has sendCounts[%d] = %d")
              .formatted(rank, peer, receiveCounts[peer], peer, rank, heard[peer]));
    }
    scope.exchange(in, told, out, heard);
    scope.end();
  }

  <T> Arrived<T> gatherVariable(Collective collective, Buffer<T> in, int root) {
    boolean toAll = collective == Collective.ALL_GATHER;
    boolean receives = toAll || rank == root;
    use(in, false);
    signatures.begin(
        toAll ? "allGatherVariable" : "gatherVariable",
        in.type(),
        null,
        NONE,
        toAll ? NONE : root,
        "");
    hearFromAll(in.count());
    Arrived<T> result = allocate(in.type(), receives ? heard.clone() : new long[heard.length]);
    scope.runUneven(collective, in, 0, receives ? result.data() : null, 0, heard, null, root);
    return end(result);
  }

  <T> Arrived<T> scatterVariable(
      DataType<T> type, @Nullable Buffer<T> in, long @Nullable [] counts, int root) {
    use(in, false);
    signatures.begin("scatterVariable", type, null, NONE, root, "");
    if (rank == root) {
      System.arraycopy(Objects.requireNonNull(counts), 0, heard, 0, heard.length);
    }
    scope.run(Collective.BROADCAST, heardBuffer, 0, heardBuffer, 0, heard.length, null, root);
    long[] bySource = new long[heard.length];
    bySource[root] = heard[rank];
    Arrived<T> result = allocate(type, bySource);
    scope.runUneven(Collective.SCATTER, in, 0, result.data(), 0, heard, null, root);
    return end(result);
  }

  <T> Arrived<T> allToAllVariable(Buffer<T> in, long[] sendCounts) {
    use(in, false);
    signatures.begin("allToAllVariable", in.type(), null, NONE, NONE, "");
    hearFromEach(sendCounts);
    Arrived<T> result = allocate(in.type(), heard.clone());
    scope.exchange(in, told, result.data(), heard);
    return end(result);
  }

  byte[] broadcastBytes(byte @Nullable [] data, int root) {
    signatures.begin("broadcastBytes", DataType.INT8, null, NONE, root, "");
    heard[0] = data == null ? 0 : data.length;
    scope.run(Collective.BROADCAST, heardBuffer, 0, heardBuffer, 0, 1, null, root);
    byte[] copy = data == null ? new byte[Math.toIntExact(heard[0])] : data.clone();
    Buffer<Byte> buffer = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(copy));
    scope.run(Collective.BROADCAST, buffer, 0, buffer, 0, copy.length, null, root);
    scope.end();
    return copy;
  }

  List<byte[]> allGatherBytes(byte[] data) {
    signatures.begin("allGatherBytes", DataType.INT8, null, NONE, NONE, "");
    hearFromAll(data.length);
    MemorySegment all = HostStaging.allocate(total(heard));
    Buffer<Byte> in = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(data));
    scope.runUneven(
        Collective.ALL_GATHER, in, 0, Buffer.wrap(DataType.INT8, all), 0, heard, null, 0);
    scope.end();
    List<byte[]> blocks = new ArrayList<>(heard.length);
    long offset = 0;
    for (long count : heard) {
      blocks.add(all.asSlice(offset, count).toArray(JAVA_BYTE));
      offset += count;
    }
    return Collections.unmodifiableList(blocks);
  }

  /** Frees what a failed call had allocated for its caller. */
  void discardResult() {
    Buffer<?> result = unfinishedResult;
    unfinishedResult = null;
    if (result != null) {
      result.close();
    }
  }

  private void hearFromAll(long ownCount) {
    told[0] = ownCount;
    scope.run(Collective.ALL_GATHER, toldBuffer, 0, heardBuffer, 0, 1, null, 0);
  }

  private void hearFromEach(long[] sendCounts) {
    System.arraycopy(sendCounts, 0, told, 0, told.length);
    scope.run(Collective.ALL_TO_ALL, toldBuffer, 0, heardBuffer, 0, 1, null, 0);
  }

  private <T> Arrived<T> allocate(DataType<T> type, long[] counts) {
    Buffer<T> data = scope.allocate(type, total(counts));
    unfinishedResult = data;
    return new Arrived<>(data, counts);
  }

  private <T> Arrived<T> end(Arrived<T> result) {
    scope.end();
    unfinishedResult = null;
    return result;
  }

  private void use(@Nullable Buffer<?> buffer, boolean written) {
    if (buffer != null) {
      scope.use(buffer, written);
    }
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
