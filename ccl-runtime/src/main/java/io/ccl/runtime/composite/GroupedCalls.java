package io.ccl.runtime.composite;

import static io.ccl.runtime.trace.CallSignature.NONE;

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
import org.jspecify.annotations.Nullable;

/**
 * Neighbouring collectives of a prepared step that a backend's own library runs as one group, after
 * one check that the ranks agree. A group has no order, so a call that depends on an earlier one's
 * buffers, on any rank, starts the next group.
 */
final class GroupedCalls implements Runnable {
  private static final int MOST_CALLS = 64;

  private final CallScope scope;
  private final PlannedCollective[] group;
  private final CallSignature signature;
  private final long fingerprint;

  private GroupedCalls(CallScope scope, List<Operation<?>> calls, int first) {
    this.scope = scope;
    this.group =
        calls.stream()
            .map(call -> scope.plan(call, StepPreparation.EQUAL_BLOCKS))
            .toArray(PlannedCollective[]::new);
    String detail = "of prepared collectives " + (first + 1) + " to " + (first + calls.size());
    this.signature = CallSignature.of("group", null, null, NONE, NONE, detail);
    this.fingerprint = signature.fingerprint();
  }

  /** As {@link FusedAllReduce#fuse}. */
  static List<Runnable> group(CallScope scope, List<Operation<?>> calls, List<Runnable> parts) {
    byte[] joinsPrevious = new byte[calls.size()];
    for (int i = 0, first = 0; i < calls.size(); i++) {
      boolean joins = canJoin(scope, calls.subList(first, i), calls.get(i));
      joinsPrevious[i] = (byte) (joins ? 1 : 0);
      first = joins ? first : i;
    }
    Buffer<Byte> flags = Buffer.wrap(DataType.INT8, MemorySegment.ofArray(joinsPrevious));
    scope.run(Collective.ALL_REDUCE, flags, 0, flags, 0, flags.count(), ReduceOp.MIN, 0);
    List<Runnable> grouped = new ArrayList<>();
    for (int first = 0, end = 1; first < calls.size(); first = end++) {
      while (end < calls.size() && joinsPrevious[end] == 1) {
        end++;
      }
      grouped.add(
          end == first + 1
              ? parts.get(first)
              : new GroupedCalls(scope, calls.subList(first, end), first));
    }
    return grouped;
  }

  private static boolean canJoin(CallScope scope, List<Operation<?>> earlier, Operation<?> call) {
    return !earlier.isEmpty()
        && earlier.size() < MOST_CALLS
        && isNative(scope, earlier.getFirst())
        && isNative(scope, call)
        && earlier.stream().noneMatch(each -> conflict(each, call))
        && earlier.stream().mapToLong(each -> bytes(scope, each)).sum() + bytes(scope, call)
            <= scope.maxGroupBytes();
  }

  private static boolean isNative(CallScope scope, Operation<?> call) {
    return call.kind == Operation.Kind.COLLECTIVE
        && scope.plan(call, StepPreparation.EQUAL_BLOCKS).isNative();
  }

  private static boolean conflict(Operation<?> one, Operation<?> other) {
    return overlap(one.out, other.in) || overlap(one.out, other.out) || overlap(one.in, other.out);
  }

  private static boolean overlap(@Nullable Buffer<?> one, @Nullable Buffer<?> other) {
    return one != null && other != null && one.overlap(other);
  }

  private static long bytes(CallScope scope, Operation<?> call) {
    Buffer<?> either = call.in != null ? call.in : call.out;
    long block = either == null ? 0 : call.count * either.type().byteSize();
    return switch (call.collective) {
      case ALL_REDUCE, REDUCE, BROADCAST -> block;
      default -> block * scope.size();
    };
  }

  @Override
  public void run() {
    scope.begin(signature, fingerprint);
    scope.runGroup(group);
    scope.end();
  }
}
