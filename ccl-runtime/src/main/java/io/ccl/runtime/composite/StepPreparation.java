package io.ccl.runtime.composite;

import static io.ccl.runtime.trace.CallSignature.NONE;
import static java.util.Objects.requireNonNull;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.Operation;
import io.ccl.internal.Operation.Kind;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.collective.PlannedCollective;
import io.ccl.runtime.p2p.PreparedMessages;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Prepares one step: checks that all ranks list the same collectives, exchanges their counts, pairs
 * the messages, and plans everything. Each collective is agreed in its own entry of the call log,
 * so that a mismatch is reported as any other is.
 */
public final class StepPreparation {
  static final long[] EQUAL_BLOCKS = {};

  private final CallScope scope;
  private final CompositeCalls composites;
  private final int step;

  /** Steps are numbered from 1 on each communicator, and so alike on all ranks. */
  public StepPreparation(CallScope scope, CompositeCalls composites, int step) {
    this.scope = scope;
    this.composites = composites;
    this.step = step;
  }

  /** Returns what runs the step. */
  public Runnable prepare(List<Operation<?>> calls, PreparedMessages messages) {
    try {
      List<Runnable> parts = new ArrayList<>();
      for (Operation<?> call : calls) {
        begin(signature(call, "collective " + (parts.size() + 1) + " of " + calls.size()));
        parts.add(agreeAndPlan(call));
        scope.end();
      }
      begin(
          CallSignature.of("prepare", null, null, NONE, NONE, "with collectives: " + calls.size()));
      MessagePairing.pair(composites.uneven, scope.rank(), step, messages);
      List<Runnable> merged =
          scope.maxGroupBytes() > 0
              ? GroupedCalls.group(scope, calls, parts)
              : FusedAllReduce.fuse(scope, calls, parts);
      Runnable[] fused = merged.toArray(new Runnable[0]);
      scope.end();
      CallSignature run =
          CallSignature.of("run", null, null, NONE, NONE, "of prepared step " + step);
      long fingerprint = run.fingerprint();
      return () -> run(run, fingerprint, fused, messages);
    } catch (Throwable e) {
      throw scope.abandon(e);
    }
  }

  private void run(
      CallSignature signature, long fingerprint, Runnable[] parts, PreparedMessages messages) {
    try {
      // Later stamps depend on this entry, so ranks that run different steps cannot exchange data.
      scope.beginStep(signature, fingerprint);
      messages.start();
      for (Runnable part : parts) {
        part.run();
      }
      messages.await();
    } catch (Throwable e) {
      // Messages may be in flight, so even a failure between two collectives must stop them.
      throw scope.abandon(e);
    } finally {
      scope.endStep();
    }
  }

  private Runnable agreeAndPlan(Operation<?> call) {
    if (call.kind == Kind.WITH_COUNTS) {
      Buffer<?> own = UnevenCalls.ownBlock(call.collective, call.in, call.out);
      return withCounts(call, composites.uneven.agreeOnCounts(call.collective, own, call.counts));
    }
    if (call.kind == Kind.ALL_TO_ALL_WITH_COUNTS) {
      long[] receiveCounts = requireNonNull(call.receiveCounts);
      composites.uneven.agreeOnCounts(requireNonNull(call.counts), receiveCounts);
      return withCounts(call, receiveCounts);
    }
    scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    if (call.kind != Kind.COLLECTIVE) {
      return () -> composites.run(call);
    }
    PlannedCollective planned = scope.plan(call, EQUAL_BLOCKS);
    return () -> scope.runAsCall(planned);
  }

  private Runnable withCounts(Operation<?> call, long[] counts) {
    PlannedCollective planned = scope.plan(call, counts);
    CallSignature signature =
        CallSignature.of(
            call.collective.methodName(),
            type(call),
            call.op,
            NONE,
            root(call),
            "with prepared counts");
    long fingerprint = signature.fingerprint();
    return () -> {
      scope.begin(signature, fingerprint);
      scope.run(planned);
      scope.end();
    };
  }

  private void begin(CallSignature signature) {
    scope.begin(signature, signature.fingerprint());
  }

  private static CallSignature signature(Operation<?> call, String place) {
    BufferList list = call.list;
    long count =
        switch (call.kind) {
          case COLLECTIVE -> call.collective == Collective.BARRIER ? NONE : call.count;
          case WITH_COUNTS, ALL_TO_ALL_WITH_COUNTS -> NONE;
          default -> list != null ? list.total() : requireNonNull(call.out).count();
        };
    String name =
        switch (call.kind) {
          case WITH_COUNTS, ALL_TO_ALL_WITH_COUNTS -> call.collective.methodName() + " with counts";
          case WITH_LOCATION -> "allReduceWithLocation";
          case BUCKETED -> "allReduceBucketed";
          case SHARDED -> "allReduceSharded";
          case COMPRESSED, COMPRESSED_SHARDS -> call.collective.methodName() + "Compressed";
          default -> call.collective.methodName();
        };
    String detail =
        call.compressor != null
            ? call.compressor.name()
            : list != null ? Signatures.describe(list) : "";
    String operation = place + " in prepare, " + name;
    return CallSignature.of(operation, type(call), call.op, count, root(call), detail);
  }

  private static @Nullable DataType<?> type(Operation<?> call) {
    Buffer<?> either = call.in != null ? call.in : call.out;
    return either != null ? either.type() : call.list != null ? call.list.type() : null;
  }

  private static int root(Operation<?> call) {
    return switch (call.collective) {
      case BROADCAST, REDUCE, GATHER, SCATTER -> call.root;
      default -> NONE;
    };
  }
}
