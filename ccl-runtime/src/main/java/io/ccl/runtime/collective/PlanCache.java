package io.ccl.runtime.collective;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.runtime.trace.Stamps;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Plans collectives, and caches the plans by shape so that a repeated call makes no garbage. */
final class PlanCache {
  /** The counts of a collective whose blocks are equal, and the offsets if they lie end to end. */
  static final long[] EVEN = {};

  private static final int SETS = 256;
  private static final int WAYS = 4;

  /** Repeats the fields of the plan's shape, so that a lookup need not follow a pointer to it. */
  private record Entry(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      Counts counts,
      int root,
      boolean inPlace,
      CachedPlan prepared) {
    boolean matches(
        Collective collective,
        DataType<?> type,
        @Nullable ReduceOp op,
        long count,
        long[] counts,
        long[] offsets,
        int root,
        boolean inPlace) {
      return this.count == count
          && this.collective == collective
          && this.type == type
          && this.root == root
          && this.inPlace == inPlace
          && (this.op == op || isSameScaledSum(this.op, op))
          && this.counts.matches(counts, offsets);
    }
  }

  /** A copy of a call's counts and offsets. */
  private static final class Counts {
    private final long[] counts;
    private final long[] offsets;

    Counts(long[] counts, long[] offsets) {
      this.counts = counts.length == 0 ? EVEN : counts.clone();
      this.offsets = offsets.length == 0 ? EVEN : offsets.clone();
    }

    boolean matches(long[] otherCounts, long[] otherOffsets) {
      return Arrays.equals(counts, otherCounts) && Arrays.equals(offsets, otherOffsets);
    }
  }

  private final CommunicatorContext context;
  private final ScratchBuffer staging;
  private final @Nullable Entry[] entries = new Entry[SETS * WAYS];
  private final @Nullable DeviceKernels[] copiers = new DeviceKernels[DataType.values().size()];
  private int latest;
  private @Nullable CachedPlan lastExchange;
  private Counts lastSent = new Counts(EVEN, EVEN);
  private Counts lastReceived = lastSent;

  PlanCache(CommunicatorContext context, ScratchBuffer staging) {
    this.context = context;
    this.staging = staging;
  }

  CachedPlan barrier() {
    return get(Collective.BARRIER, DataType.UINT8, null, 0, EVEN, EVEN, 0, false);
  }

  CachedPlan get(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      long[] counts,
      long[] offsets,
      int root,
      boolean inPlace) {
    Entry entry = entries[latest];
    return entry != null
            && entry.matches(collective, type, op, count, counts, offsets, root, inPlace)
        ? entry.prepared
        : find(collective, type, op, count, counts, offsets, root, inPlace);
  }

  private CachedPlan find(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      long[] counts,
      long[] offsets,
      int root,
      boolean inPlace) {
    long key =
        count
            + ((long)
                    ((collective.ordinal() << 9)
                        | (type.code() << 4)
                        | (op == null ? 0 : op.code()))
                << 32)
            + ((long) root << 45);
    for (long each : counts) {
      key = Stamps.mix(key, each);
    }
    int first = (int) ((key * 0x9e3779b97f4a7c15L) >>> 56) * WAYS;
    for (int way = first; way < first + WAYS; way++) {
      Entry entry = entries[way];
      if (entry != null
          && entry.matches(collective, type, op, count, counts, offsets, root, inPlace)) {
        latest = way;
        return entry.prepared;
      }
    }
    return add(
        first,
        new Shape(collective, type, op, count, boxed(counts), boxed(offsets), root, inPlace),
        new Counts(counts, offsets));
  }

  private static List<Long> boxed(long[] values) {
    return values.length == 0 ? List.of() : Arrays.stream(values).boxed().toList();
  }

  private static boolean isSameScaledSum(@Nullable ReduceOp one, @Nullable ReduceOp other) {
    return one != null && other != null && one.isBuiltIn() && one.name().equals(other.name());
  }

  private CachedPlan add(int first, Shape shape, Counts counts) {
    CachedPlan prepared = prepare(shape);
    System.arraycopy(entries, first, entries, first + 1, WAYS - 1);
    entries[first] =
        new Entry(
            shape.collective(),
            shape.type(),
            shape.op(),
            shape.count(),
            counts,
            shape.root(),
            shape.inPlace(),
            prepared);
    return prepared;
  }

  private CachedPlan prepare(Shape shape) {
    CallSignature signature = signature(shape);
    long fingerprint = signature.fingerprint();
    boolean even = shape.counts().isEmpty();
    // A call with no elements runs a barrier, so that stamps still show if a peer's count is not 0.
    if (even ? shape.count() == 0 : shape.counts().stream().allMatch(count -> count == 0)) {
      Plan plan =
          context
              .planner()
              .plan(new Shape(Collective.BARRIER, DataType.UINT8, null, 0, List.of(), 0, false));
      return new CachedPlan(
          shape, signature, fingerprint, plan, copier(DataType.UINT8), true, 0, true, ranks());
    }
    Plan plan = even && context.runsNatively(shape) ? null : context.planner().plan(shape);
    DeviceKernels kernels =
        shape.op() == null
            ? copier(shape.type())
            : DeviceKernels.of(context.memory().device(shape.type()), shape.op(), staging);
    boolean hearsAll =
        switch (shape.collective()) {
          case ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL -> even;
          default -> false;
        };
    return new CachedPlan(
        shape,
        signature,
        fingerprint,
        plan,
        kernels,
        false,
        widthShift(shape.type()),
        hearsAll && context.natives() == null,
        ranks());
  }

  private static CallSignature signature(Shape shape) {
    Collective collective = shape.collective();
    boolean rooted =
        switch (collective) {
          case BROADCAST, REDUCE, GATHER, SCATTER -> true;
          default -> false;
        };
    boolean barrier = collective == Collective.BARRIER;
    return CallSignature.of(
        collective.methodName(),
        barrier ? null : shape.type(),
        shape.op(),
        barrier ? CallSignature.NONE : shape.count(),
        rooted ? shape.root() : CallSignature.NONE,
        "");
  }

  /** Plans an all-to-all with counts. They differ by rank, and so are left out of its stamp. */
  CachedPlan exchange(
      DataType<?> type,
      long[] sendCounts,
      long[] sendOffsets,
      long[] receiveCounts,
      long[] receiveOffsets) {
    if (lastExchange == null
        || lastExchange.shape().type() != type
        || !lastSent.matches(sendCounts, sendOffsets)
        || !lastReceived.matches(receiveCounts, receiveOffsets)) {
      Shape shape =
          new Shape(Collective.ALL_TO_ALL, type, null, CallSignature.NONE, List.of(), 0, false);
      CallSignature signature = signature(shape);
      Plan plan =
          context
              .planner()
              .planExchange(type, sendCounts, sendOffsets, receiveCounts, receiveOffsets);
      lastExchange =
          new CachedPlan(
              shape,
              signature,
              signature.fingerprint(),
              plan,
              copier(type),
              false,
              widthShift(type),
              false,
              ranks());
      lastSent = new Counts(sendCounts, sendOffsets);
      lastReceived = new Counts(receiveCounts, receiveOffsets);
    }
    return lastExchange;
  }

  DeviceKernels copier(DataType<?> type) {
    DeviceKernels kernels = copiers[type.code()];
    if (kernels == null) {
      kernels = DeviceKernels.of(context.memory().device(type), null, staging);
      copiers[type.code()] = kernels;
    }
    return kernels;
  }

  private int ranks() {
    return context.membership().size();
  }

  private static int widthShift(DataType<?> type) {
    return Integer.numberOfTrailingZeros(type.byteSize());
  }
}
