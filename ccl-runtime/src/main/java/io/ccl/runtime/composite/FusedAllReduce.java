package io.ccl.runtime.composite;

import static java.util.Objects.requireNonNull;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.Operation;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.collective.PlannedCollective;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Neighbouring small all-reduces of a prepared step, packed into one. They are fused only if each
 * gets the very bits that it would get alone.
 */
final class FusedAllReduce implements Runnable {
  /** Above this, packing costs more than the latency that it saves. */
  private static final long MOST_BYTES_EACH = 2 << 10;

  private static final long MOST_BYTES = 16 << 10;
  private static final int MOST_CALLS = 256;

  /** These fold the ranks in the same order for every element, whatever the length. */
  private static final Set<String> SAME_ORDER_FOR_ALL_ELEMENTS =
      Set.of("one-shot", "recursive-doubling", "dissemination", "binomial-tree");

  private final CallScope scope;
  private final Buffer<?>[] inputs;
  private final Buffer<?>[] outputs;
  private final Buffer<?> packed;
  private final PlannedCollective planned;
  private final CallSignature signature;
  private final long fingerprint;

  private FusedAllReduce(CallScope scope, List<Operation<?>> calls) {
    this.scope = scope;
    this.inputs = calls.stream().map(call -> call.in).toArray(Buffer<?>[]::new);
    this.outputs = calls.stream().map(call -> call.out).toArray(Buffer<?>[]::new);
    DataType<?> type = inputs[0].type();
    long count = calls.stream().mapToLong(call -> call.count).sum();
    this.packed = new HostStaging().as(type, count).slice(0, count);
    Operation<?> whole = new Operation<>();
    whole.set(
        Operation.Kind.COLLECTIVE, Collective.ALL_REDUCE, packed, packed, calls.getFirst().op, 0);
    whole.count = count;
    this.planned = scope.plan(whole, StepPreparation.EQUAL_BLOCKS);
    int lengths = calls.stream().map(call -> call.count).toList().hashCode();
    this.signature =
        CallSignature.of(
            Collective.ALL_REDUCE.methodName(),
            type,
            whole.op,
            count,
            CallSignature.NONE,
            "fused from " + calls.size() + " prepared calls, hash " + Integer.toHexString(lengths));
    this.fingerprint = signature.fingerprint();
  }

  /**
   * Returns a step's parts, one for each call, with those that can be fused replaced. It is part of
   * a call that has begun, because whether buffers overlap differs by rank, and ranks must agree.
   */
  static List<Runnable> fuse(CallScope scope, List<Operation<?>> calls, List<Runnable> parts) {
    byte[] joinsPrevious = new byte[calls.size()];
    for (int i = 0, first = 0; i < calls.size(); i++) {
      boolean joins = i - first < MOST_CALLS && canJoin(calls.subList(first, i), calls.get(i));
      joinsPrevious[i] = (byte) (joins ? 1 : 0);
      first = joins ? first : i;
    }
    Buffer<Byte> flags = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(joinsPrevious));
    scope.run(Collective.ALL_REDUCE, flags, 0, flags, 0, flags.count(), ReduceOp.MIN, 0);
    List<Runnable> fused = new ArrayList<>();
    for (int first = 0, end; first < calls.size(); first = end) {
      Runnable part = parts.get(first);
      for (end = first + 1; end < calls.size() && joinsPrevious[end] == 1; end++) {
        FusedAllReduce longer = new FusedAllReduce(scope, calls.subList(first, end + 1));
        if (longer.packed.bytes() > MOST_BYTES
            || !longer.keepsBitsOf(calls.get(first))
            || !longer.keepsBitsOf(calls.get(end))) {
          break;
        }
        part = longer;
      }
      fused.add(part);
    }
    return fused;
  }

  private static boolean canJoin(List<Operation<?>> earlier, Operation<?> call) {
    if (earlier.isEmpty() || !isSmall(earlier.getFirst()) || !isSmall(call)) {
      return false;
    }
    Operation<?> first = earlier.getFirst();
    Buffer<?> in = requireNonNull(call.in);
    return requireNonNull(first.in).type() == in.type()
        && requireNonNull(first.op).name().equals(requireNonNull(call.op).name())
        && earlier.stream().noneMatch(each -> in.overlap(requireNonNull(each.out)));
  }

  private static boolean isSmall(Operation<?> call) {
    return call.kind == Operation.Kind.COLLECTIVE
        && call.collective == Collective.ALL_REDUCE
        && requireNonNull(call.op).isBuiltIn()
        && requireNonNull(call.in).isHost()
        && requireNonNull(call.out).isHost()
        && call.count > 0
        && call.in.bytes() <= MOST_BYTES_EACH;
  }

  private boolean keepsBitsOf(Operation<?> call) {
    boolean exact =
        !(packed.type().isFloatingPoint() || packed.type().isComplex())
            || call.op == ReduceOp.MIN
            || call.op == ReduceOp.MAX;
    String alone = scope.plan(call, StepPreparation.EQUAL_BLOCKS).algorithm();
    return exact
        || (alone.equals(planned.algorithm()) && SAME_ORDER_FOR_ALL_ELEMENTS.contains(alone));
  }

  @Override
  public void run() {
    scope.begin(signature, fingerprint);
    long at = 0;
    for (Buffer<?> input : inputs) {
      scope.copy(packed, at, input, 0, input.count());
      at += input.count();
    }
    scope.run(planned);
    at = 0;
    for (Buffer<?> output : outputs) {
      scope.copy(output, 0, packed, at, output.count());
      at += output.count();
    }
    scope.endShort();
  }
}
