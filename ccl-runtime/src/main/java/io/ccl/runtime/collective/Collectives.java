package io.ccl.runtime.collective;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Allocation;
import io.ccl.internal.Buffer;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Operation;
import io.ccl.internal.Totals;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.MessageProgress;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.runtime.trace.Stamps;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankDevice;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs a communicator's collective calls, blocking or not, simple or composite. {@link #execute} is
 * the one method through which they all pass.
 */
public final class Collectives implements CallScope {
  private static final long TIMED_BYTES = 16 << 10;

  private final CommunicatorContext context;
  private final int rank;
  private final RankMemory memory;
  private final RankDevice<?> anyDevice;
  private final CallLog log;
  private final Totals totals;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final MessageProgress messages;

  private final @Nullable LibraryAccess library;
  private final ScratchBuffer staging;
  private final PlanCache plans;
  private final CallWait wait;
  private final PlanRunner runner;
  private final Function<Operation<?>, @Nullable Object> composites;
  private final List<Buffer<?>> owned = new ArrayList<>();
  private @Nullable Buffer<?> unfinishedResult;
  private long stamp;

  /**
   * A step awaits its messages at its end. Polling for them earlier would delay its collectives.
   */
  private boolean inPreparedStep;

  private boolean agreementProved = true;

  /** {@code composites} runs the collectives of a composite call, and returns its result. */
  public Collectives(
      CommunicatorContext context,
      Lifecycle lifecycle,
      ProgressEngine progress,
      MessageProgress messages,
      @Nullable LibraryAccess library,
      Function<Operation<?>, @Nullable Object> composites) {
    this.context = context;
    this.rank = context.membership().rank();
    this.memory = context.memory();
    this.anyDevice = memory.device(DataType.UINT8);
    this.log = context.membership().calls();
    this.totals = context.membership().totals();
    this.lifecycle = lifecycle;
    this.progress = progress;
    this.messages = messages;
    this.library = library;
    this.composites = composites;
    this.staging = new ScratchBuffer(memory);
    this.plans = new PlanCache(context, staging);
    this.wait = new CallWait(context, lifecycle, progress, messages);
    this.runner = new PlanRunner(context, lifecycle, plans, wait);
  }

  /** During a split, returns the result of {@link NativeCollectives#split}, or null for none. */
  public @Nullable NativeCollectives splitNatives(List<Integer> members) {
    NativeCollectives natives = context.natives();
    wait.reset();
    return natives == null ? null : natives.split(members, wait::pauseForAll).orElse(null);
  }

  /** Runs an operation to its end, and returns its result. */
  @SuppressWarnings({"unchecked", "NullAway"}) // R is the type that the operation's kind returns.
  public <R extends @Nullable Object> R execute(Operation<R> call) {
    Operation<R> composite = call.kind == Operation.Kind.COLLECTIVE ? null : call;
    return (R)
        execute(composite, call.collective, call.in, call.out, call.count, call.op, call.root);
  }

  /**
   * Takes the progress lock, pins the buffers, runs the call, and releases both again. If the call
   * throws after it has begun, it fails the communicator.
   *
   * @param composite null if the call is the single collective that the other arguments describe
   */
  @SuppressWarnings("ReferenceEquality")
  public @Nullable Object execute(
      @Nullable Operation<?> composite,
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      @Nullable ReduceOp op,
      int root) {
    Buffer<?> separateIn = in == out ? null : in;
    boolean writesIn = composite != null && composite.writesInput();
    boolean writesOut = Operation.writesOutput(collective, root, rank);
    int others = composite == null ? 0 : composite.otherBuffers();
    if (memory.hasReservations() && !progress.isRunningQueued()) {
      // This must come first, because taking the lock waits until the queued calls have ended.
      checkFree(composite, separateIn, out, writesOut);
    }
    Allocation pinnedIn = null;
    Allocation pinnedOut = null;
    boolean outIsHeld = false;
    int pinnedOthers = 0;
    progress.enter();
    try {
      lifecycle.checkOpen();
      pinnedIn = separateIn == null ? null : memory.pin(separateIn, writesIn);
      for (; composite != null && pinnedOthers < others; pinnedOthers++) {
        memory.pin(composite.other(pinnedOthers), composite.writesOther(pinnedOthers));
      }
      if (out != null) {
        memory.check(out, writesOut);
        outIsHeld = out.allocation().tryHold();
        pinnedOut = outIsHeld ? out.allocation() : memory.pin(out, writesOut);
      }
      if (composite != null) {
        return composites.apply(composite);
      }
      boolean inPlace = in != null && out != null && (in == out || in.overlap(out));
      runWhole(plan(collective, in, out, count, PlanCache.EVEN, op, root, inPlace), in, out);
      return null;
    } catch (Throwable e) {
      throw failed(e);
    } finally {
      exit(pinnedIn, composite, pinnedOthers, pinnedOut, outIsHeld);
    }
  }

  private void checkFree(
      @Nullable Operation<?> composite,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      boolean writesOut) {
    memory.checkFree(in, composite != null && composite.writesInput());
    for (int i = 0; composite != null && i < composite.otherBuffers(); i++) {
      memory.checkFree(composite.other(i), composite.writesOther(i));
    }
    memory.checkFree(out, writesOut);
  }

  /** Unpins what {@link #execute} has pinned, and releases the lock. */
  private void exit(
      @Nullable Allocation in,
      @Nullable Operation<?> composite,
      int others,
      @Nullable Allocation out,
      boolean outIsHeld) {
    if (in != null) {
      in.unpin();
    }
    for (int i = 0; composite != null && i < others; i++) {
      composite.other(i).allocation().unpin();
    }
    if (out != null && outIsHeld) {
      out.releaseHold();
    } else if (out != null) {
      out.unpin();
    }
    progress.exit();
  }

  private void runWhole(CachedPlan call, @Nullable Buffer<?> in, @Nullable Buffer<?> out) {
    begin(call.signature(), call.fingerprint());
    runPlan(call, in, 0, out, 0);
    CallCounters counters = progress.counters();
    end(counters.bytesSent + counters.bytesReceived >= TIMED_BYTES);
  }

  @Override
  public PlannedCollective plan(Operation<?> call, long[] agreedCounts) {
    return new PlannedCollective(cachedPlan(call, agreedCounts), call.in, call.out);
  }

  @Override
  public void run(Operation<?> call, long[] agreedCounts) {
    runPart(cachedPlan(call, agreedCounts), call.in, 0, call.out, 0);
  }

  private CachedPlan cachedPlan(Operation<?> call, long[] agreedCounts) {
    Buffer<?> in = call.in;
    Buffer<?> out = call.out;
    boolean inPlace = in != null && out != null && in.overlap(out);
    return in != null && call.counts != null && call.kind == Operation.Kind.ALL_TO_ALL_WITH_COUNTS
        ? plans.exchange(
            in.type(),
            call.counts,
            orEndToEnd(call.offsets),
            agreedCounts,
            orEndToEnd(call.receiveOffsets))
        : plans.get(
            call.collective,
            typeOf(in, out),
            call.op,
            agreedCounts.length == 0 ? call.count : 0,
            agreedCounts,
            orEndToEnd(call.offsets),
            call.root,
            inPlace);
  }

  private static long[] orEndToEnd(long @Nullable [] offsets) {
    return offsets == null ? PlanCache.EVEN : offsets;
  }

  private static DataType<?> typeOf(@Nullable Buffer<?> in, @Nullable Buffer<?> out) {
    Buffer<?> either = in == null ? out : in;
    return either == null ? DataType.UINT8 : either.type();
  }

  @Override
  public void runAsCall(PlannedCollective planned) {
    runWhole(planned.plan, planned.in, planned.out);
  }

  @Override
  public void run(PlannedCollective planned) {
    runPart(planned.plan, planned.in, 0, planned.out, 0);
  }

  @Override
  public long maxGroupBytes() {
    return context.natives() == null ? 0 : context.natives().maxGroupBytes();
  }

  @Override
  public void runGroup(PlannedCollective[] group) {
    runner.runGroup(group, stamp, progress.counters(), totals);
  }

  private CachedPlan plan(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      long[] counts,
      @Nullable ReduceOp op,
      int root,
      boolean inPlace) {
    return plans.get(collective, typeOf(in, out), op, count, counts, PlanCache.EVEN, root, inPlace);
  }

  private void runPlan(
      CachedPlan call,
      @Nullable Buffer<?> in,
      long inIndex,
      @Nullable Buffer<?> out,
      long outIndex) {
    int shift = call.widthShift();
    CallCounters counters = progress.counters();
    long sent = counters.bytesSent;
    long received = counters.bytesReceived;
    runner.run(
        call,
        stamp ^ call.planHash(),
        in == null ? null : in.memory(),
        in == null ? 0 : in.offset() + (inIndex << shift),
        out == null ? null : out.memory(),
        out == null ? 0 : out.offset() + (outIndex << shift),
        counters);
    totals.bytesSent += counters.bytesSent - sent;
    totals.bytesReceived += counters.bytesReceived - received;
    agreementProved |= call.provesAgreement();
  }

  /**
   * Returns whether this rank heard from every rank in the last call. Their stamps then prove that
   * all ranks have made the same calls so far.
   */
  public boolean isAgreementProved() {
    return agreementProved;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return context.membership().size();
  }

  @Override
  public void checkNoneLeftPending(Buffer<?> buffer) {
    memory.checkFree(buffer, true);
  }

  @Override
  public void begin(CallSignature signature, long fingerprint) {
    lifecycle.checkOpen();
    progress.setInCall(true);
    if (library != null) {
      library.setInCollective(true);
    }
    if (messages.hasWork() && !inPreparedStep) {
      messages.pump();
    }
    lifecycle.checkAlive();
    agreementProved = false;
    totals.collectives++;
    stamp = log.begin(signature, fingerprint);
    if (library != null) {
      wait.awaitLibrary(library);
    }
  }

  @Override
  public void run(
      Collective collective,
      @Nullable Buffer<?> in,
      long inOffset,
      @Nullable Buffer<?> out,
      long outOffset,
      long count,
      @Nullable ReduceOp op,
      int root) {
    long whole = count * size();
    boolean inPlace =
        BufferExtents.overlap(
            in,
            inOffset,
            BufferExtents.hasLongInput(collective) ? whole : count,
            out,
            outOffset,
            BufferExtents.hasLongOutput(collective) ? whole : count);
    runPart(
        plan(collective, in, out, count, PlanCache.EVEN, op, root, inPlace),
        in,
        inOffset,
        out,
        outOffset);
  }

  @Override
  public void runUneven(
      Collective collective,
      @Nullable Buffer<?> in,
      long inOffset,
      @Nullable Buffer<?> out,
      long outOffset,
      long[] counts,
      @Nullable ReduceOp op,
      int root) {
    long whole = 0;
    for (long count : counts) {
      whole += count;
    }
    long own = counts[rank()];
    boolean inPlace =
        BufferExtents.overlap(
            in,
            inOffset,
            BufferExtents.hasLongInput(collective) ? whole : own,
            out,
            outOffset,
            BufferExtents.hasLongOutput(collective) ? whole : own);
    runPart(plan(collective, in, out, 0, counts, op, root, inPlace), in, inOffset, out, outOffset);
  }

  @Override
  public void exchange(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    runPart(
        plans.exchange(in.type(), sendCounts, PlanCache.EVEN, receiveCounts, PlanCache.EVEN),
        in,
        0,
        out,
        0);
  }

  private void runPart(
      CachedPlan part,
      @Nullable Buffer<?> in,
      long inIndex,
      @Nullable Buffer<?> out,
      long outIndex) {
    stamp = Stamps.mix(stamp, part.fingerprint());
    runPlan(part, in, inIndex, out, outIndex);
  }

  @Override
  public List<Integer> hosts() {
    return context.planner().topology().hosts();
  }

  @Override
  public void whileWaiting(@Nullable BooleanSupplier work) {
    wait.otherWork = memory.isHost() ? work : null;
  }

  @Override
  public void copy(
      Buffer<?> target, long targetOffset, Buffer<?> source, long sourceOffset, long count) {
    Objects.checkFromIndexSize(targetOffset, count, target.count());
    Objects.checkFromIndexSize(sourceOffset, count, source.count());
    if (count > 0) {
      int width = target.type().byteSize();
      plans
          .copier(target.type())
          .copy(
              target.memory(),
              target.offset() + targetOffset * width,
              source.memory(),
              source.offset() + sourceOffset * width,
              count);
    }
  }

  @Override
  public <T> Buffer<T> allocate(DataType<T> type, long count) {
    return memory.allocate(type, count);
  }

  @Override
  public <T> Buffer<T> allocateResult(DataType<T> type, long count) {
    Buffer<T> result = allocate(type, count);
    unfinishedResult = result;
    return result;
  }

  @Override
  public void closeWithCommunicator(Buffer<?> buffer) {
    owned.removeIf(old -> old.allocation().isClosed());
    owned.add(buffer);
  }

  @Override
  public void beginStep(CallSignature signature, long fingerprint) {
    begin(signature, fingerprint);
    end(false);
    inPreparedStep = true;
  }

  @Override
  public void endStep() {
    inPreparedStep = false;
  }

  @Override
  public void end() {
    end(true);
    unfinishedResult = null;
  }

  @Override
  public void endShort() {
    end(false);
  }

  private void end(boolean isLarge) {
    if (!memory.isHost()) {
      anyDevice.synchronize();
    }
    if (library != null) {
      library.setInCollective(false);
    }
    log.end(wait.takeRested() || isLarge);
    progress.setInCall(false);
  }

  /** Returns what to throw. A call that had begun fails the communicator on all ranks. */
  private RuntimeException failed(Throwable cause) {
    // Before the call begins, a RuntimeException means a bad argument, and nothing has been sent.
    if (progress.isInCall() || !(cause instanceof RuntimeException)) {
      progress.setInCall(false);
      CclException first = lifecycle.fail(cause);
      lifecycle.stopTraffic();
      if (unfinishedResult != null) {
        unfinishedResult.close();
        unfinishedResult = null;
      }
      if (!(cause instanceof Error)) {
        // A queued call's failure is reported to whoever awaits it.
        return progress.isRunningQueued() ? first : lifecycle.report(first);
      }
    }
    if (cause instanceof Error error) {
      throw Membership.unwrap(error);
    }
    return (RuntimeException) cause;
  }

  @Override
  public RuntimeException abandon(Throwable cause) {
    progress.setInCall(true);
    return failed(cause);
  }

  /** Frees scratch memory, once the transport is closed. */
  public void free() {
    runner.free();
    staging.free();
    owned.forEach(buffer -> buffer.allocation().tryClose());
  }
}
