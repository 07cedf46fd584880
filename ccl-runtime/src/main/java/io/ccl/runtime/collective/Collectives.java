package io.ccl.runtime.collective;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Allocation;
import io.ccl.internal.Buffer;
import io.ccl.internal.CallCounters;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.runtime.memory.ScratchBuffer;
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
import org.jspecify.annotations.Nullable;

/** The frame around every blocking collective: its turn, its buffers, its stamp and its failure. */
public final class Collectives implements CallScope {
  private static final long TIMED_BYTES = 16 << 10;

  private final CommunicatorContext context;
  private final RankMemory memory;
  private final RankDevice<?> anyDevice;
  private final CallLog log;
  private final Lifecycle lifecycle;
  private final ProgressEngine progress;
  private final MessageProgress messages;
  private final Runnable stopTraffic;
  private final ScratchBuffer staging;
  private final PlanCache plans;
  private final CallWait wait;
  private final PlanRunner runner;
  // What the entered scopes have pinned, each scope's after a null.
  private final List<@Nullable Allocation> pinned = new ArrayList<>();
  private final List<Buffer<?>> owned = new ArrayList<>();
  private long stamp;
  private boolean agreementProved = true;

  /**
   * {@code stopTraffic} runs when a call fails, and leaves no one touching the caller's buffers.
   */
  public Collectives(
      CommunicatorContext context,
      Lifecycle lifecycle,
      ProgressEngine progress,
      MessageProgress messages,
      Runnable stopTraffic) {
    this.context = context;
    this.memory = context.memory();
    this.anyDevice = memory.device(DataType.UINT8);
    this.log = context.membership().calls();
    this.lifecycle = lifecycle;
    this.progress = progress;
    this.messages = messages;
    this.stopTraffic = stopTraffic;
    this.staging = new ScratchBuffer(memory);
    this.plans = new PlanCache(context, staging);
    this.wait = new CallWait(context, lifecycle, progress, messages);
    this.runner = new PlanRunner(context, lifecycle, plans, wait);
  }

  /** Within a split, returns what {@link NativeCollectives#split} derives, if anything. */
  public @Nullable NativeCollectives splitNatives(List<Integer> members) {
    NativeCollectives natives = context.natives();
    wait.reset();
    return natives == null ? null : natives.split(members, wait::pauseForAll).orElse(null);
  }

  /** Runs a call that is one collective. It is the scope's recipe, with fewer stores. */
  @SuppressWarnings("ReferenceEquality")
  public void call(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      @Nullable ReduceOp op,
      int root) {
    boolean writes = collective != Collective.BROADCAST || root != rank();
    Buffer<?> onlyRead = in == out ? null : in;
    if (memory.hasReservations()) {
      checkFree(onlyRead, false);
      checkFree(out, writes);
    }
    Allocation first = null;
    Allocation second = null;
    Allocation held = null;
    progress.enter();
    try {
      lifecycle.checkOpen();
      first = pin(onlyRead, false);
      if (out != null) {
        memory.check(out, writes);
        if (out.allocation().tryHold()) {
          held = out.allocation();
        } else {
          second = pin(out, writes);
        }
      }
      CachedPlan call =
          prepare(
              collective,
              in,
              out,
              count,
              PlanCache.EVEN,
              op,
              root,
              in != null && out != null && (in == out || in.overlap(out)));
      begin(call.signature(), call.fingerprint());
      execute(call, in, 0, out, 0);
      CallCounters counters = progress.counters();
      end(counters.bytesSent + counters.bytesReceived >= TIMED_BYTES);
    } catch (Throwable e) {
      throw failed(e);
    } finally {
      unpin(first);
      unpin(second);
      if (held != null) {
        held.releaseHold();
      }
      progress.exit();
    }
  }

  private @Nullable Allocation pin(@Nullable Buffer<?> buffer, boolean written) {
    if (buffer == null) {
      return null;
    }
    memory.pin(buffer, written);
    return buffer.allocation();
  }

  private static void unpin(@Nullable Allocation allocation) {
    if (allocation != null) {
      allocation.unpin();
    }
  }

  private CachedPlan prepare(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      long[] counts,
      @Nullable ReduceOp op,
      int root,
      boolean inPlace) {
    Buffer<?> either = in == null ? out : in;
    return plans.get(
        collective,
        either == null ? DataType.UINT8 : either.type(),
        op,
        count,
        counts,
        root,
        inPlace);
  }

  private void execute(
      CachedPlan call,
      @Nullable Buffer<?> in,
      long inIndex,
      @Nullable Buffer<?> out,
      long outIndex) {
    int shift = call.widthShift();
    runner.run(
        call,
        stamp ^ call.planHash(),
        in == null ? null : in.memory(),
        in == null ? 0 : in.offset() + (inIndex << shift),
        out == null ? null : out.memory(),
        out == null ? 0 : out.offset() + (outIndex << shift),
        progress.counters());
    agreementProved |= call.provesAgreement();
  }

  /** Returns whether the last call showed that all ranks agree on all calls so far. */
  public boolean isAgreementProved() {
    return agreementProved;
  }

  @Override
  public int rank() {
    return context.membership().rank();
  }

  @Override
  public int size() {
    return context.membership().size();
  }

  @Override
  public void checkFree(@Nullable Buffer<?> buffer, boolean written) {
    if (buffer != null && memory.hasReservations() && !progress.isRunningQueued()) {
      memory.checkFree(buffer, written);
    }
  }

  @Override
  public void checkGivenBack(Buffer<?> buffer) {
    if (memory.hasReservations()) {
      memory.checkFree(buffer, true);
    }
  }

  @Override
  public void enter() {
    lifecycle.checkOpen();
    progress.enter();
    try {
      pinned.add(null);
    } catch (OutOfMemoryError e) {
      lifecycle.fail(e);
      progress.exit();
      throw e;
    }
  }

  @Override
  public void use(Buffer<?> buffer, boolean written) {
    pinned.add(pin(buffer, written));
  }

  @Override
  public void begin(CallSignature signature, long fingerprint) {
    lifecycle.checkOpen();
    progress.setInCall(true);
    if (messages.hasWork()) {
      messages.pump();
      wait.awaitLibrary();
    }
    lifecycle.checkAlive();
    agreementProved = false;
    stamp = log.begin(signature, fingerprint);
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
        BufferExtents.meet(
            in,
            inOffset,
            BufferExtents.hasLongInput(collective) ? whole : count,
            out,
            outOffset,
            BufferExtents.hasLongOutput(collective) ? whole : count);
    runPart(
        prepare(collective, in, out, count, PlanCache.EVEN, op, root, inPlace),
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
        BufferExtents.meet(
            in,
            inOffset,
            BufferExtents.hasLongInput(collective) ? whole : own,
            out,
            outOffset,
            BufferExtents.hasLongOutput(collective) ? whole : own);
    runPart(
        prepare(collective, in, out, 0, counts, op, root, inPlace), in, inOffset, out, outOffset);
  }

  @Override
  public void exchange(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts) {
    runPart(plans.exchange(in.type(), sendCounts, receiveCounts), in, 0, out, 0);
  }

  private void runPart(
      CachedPlan part,
      @Nullable Buffer<?> in,
      long inIndex,
      @Nullable Buffer<?> out,
      long outIndex) {
    stamp = Stamps.mix(stamp, part.fingerprint());
    execute(part, in, inIndex, out, outIndex);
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
  public void closeWithCommunicator(Buffer<?> buffer) {
    owned.removeIf(old -> old.allocation().isClosed());
    owned.add(buffer);
  }

  @Override
  public void end() {
    end(true);
  }

  private void end(boolean isLarge) {
    if (!memory.isHost()) {
      anyDevice.synchronize();
    }
    log.end(wait.takeRested() || isLarge);
    progress.setInCall(false);
  }

  @Override
  public RuntimeException failed(Throwable cause) {
    // Before the call begins, an unchecked exception refuses an argument and changes nothing.
    if (progress.isInCall() || !(cause instanceof RuntimeException)) {
      progress.setInCall(false);
      CclException first = lifecycle.fail(cause);
      stopTraffic.run();
      if (!(cause instanceof Error)) {
        // A queued call's failure is reported to whoever awaits it.
        return progress.isRunningQueued() ? first : lifecycle.report(first);
      }
    }
    if (cause instanceof Error error) {
      throw error;
    }
    return (RuntimeException) cause;
  }

  @Override
  public RuntimeException abandon(Throwable cause) {
    progress.setInCall(true);
    return failed(cause);
  }

  @Override
  public void exit() {
    for (Allocation last = pinned.removeLast(); last != null; last = pinned.removeLast()) {
      last.unpin();
    }
    progress.exit();
  }

  /** Frees scratch memory, once the transport is closed. */
  public void free() {
    runner.free();
    staging.free();
    owned.forEach(buffer -> buffer.allocation().tryClose());
  }
}
