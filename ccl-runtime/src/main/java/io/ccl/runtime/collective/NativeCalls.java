package io.ccl.runtime.collective;

import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.CallCounters;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.NativeCollectives;
import org.jspecify.annotations.Nullable;

/** Runs whole collectives, or the rounds of a schedule, on a backend's own library. */
final class NativeCalls {
  private static final long ALIGNMENT = 16;

  private final NativeCollectives natives;
  private final int size;
  private final ScheduleMemory areas;
  private final CallWait wait;
  private final ScratchBuffer spill;

  NativeCalls(
      NativeCollectives natives,
      int size,
      ScheduleMemory areas,
      CallWait wait,
      ScratchBuffer spill) {
    this.natives = natives;
    this.size = size;
    this.areas = areas;
    this.wait = wait;
    this.spill = spill;
  }

  NativeCollectives natives() {
    return natives;
  }

  void runWhole(
      CachedPlan call,
      @Nullable DeviceMemory in,
      long inOffset,
      @Nullable DeviceMemory out,
      long outOffset,
      CallCounters counters) {
    call.kernels().device().synchronize();
    start(call, in, inOffset, out, outOffset, counters);
    awaitDone();
    counters.steps++;
  }

  void runGroup(PlannedCollective[] group, CallCounters counters) {
    group[0].plan.kernels().device().synchronize();
    natives.beginGroup();
    for (PlannedCollective call : group) {
      start(
          call.plan,
          call.in == null ? null : call.in.memory(),
          call.in == null ? 0 : call.in.offset(),
          call.out == null ? null : call.out.memory(),
          call.out == null ? 0 : call.out.offset(),
          counters);
    }
    natives.startGroup();
    awaitDone();
    counters.steps++;
  }

  private void start(
      CachedPlan call,
      @Nullable DeviceMemory in,
      long inOffset,
      @Nullable DeviceMemory out,
      long outOffset,
      CallCounters counters) {
    Shape shape = call.shape();
    natives.start(
        shape.collective(),
        shape.type(),
        shape.op(),
        shape.count(),
        shape.root(),
        in,
        inOffset,
        out,
        outOffset);
    // The library's own traffic is unknown, so these are what went into it and came out.
    counters.name("native", natives.name());
    long block = shape.count() << call.widthShift();
    counters.bytesSent +=
        in == null ? 0 : block * (BufferExtents.hasLongInput(shape.collective()) ? size : 1);
    counters.bytesReceived +=
        out == null ? 0 : block * (BufferExtents.hasLongOutput(shape.collective()) ? size : 1);
  }

  void runRound(Round round, DeviceKernels kernels, CallCounters counters) {
    long spillBytes = 0;
    for (Step step : round.receives()) {
      spillBytes += spillBytes(step);
    }
    DeviceMemory spilled = spill.atLeast(spillBytes);
    kernels.device().synchronize();
    for (Step step : round.sends()) {
      natives.addSend(
          step.peer(),
          areas.memory(step.source()),
          areas.offset(step.source(), step.sourceOffset()),
          areas.bytes(step.count()));
      counters.bytesSent += areas.bytes(step.count());
    }
    long at = 0;
    for (Step step : round.receives()) {
      boolean plain = step.kind() == Step.Kind.RECEIVE;
      natives.addReceive(
          step.peer(),
          plain ? areas.memory(step.target()) : spilled,
          plain ? areas.offset(step.target(), step.targetOffset()) : at,
          areas.bytes(step.count()));
      at += spillBytes(step);
      counters.bytesReceived += areas.bytes(step.count());
    }
    natives.startExchange();
    awaitDone();
    at = 0;
    for (Step step : round.receives()) {
      if (step.kind() != Step.Kind.RECEIVE) {
        areas.applyReceived(step, kernels, 0, spilled, at, step.count());
        at += spillBytes(step);
        counters.reductionLaunches++;
      }
    }
  }

  private long spillBytes(Step step) {
    return step.kind() == Step.Kind.RECEIVE
        ? 0
        : Math.ceilDiv(areas.bytes(step.count()), ALIGNMENT) * ALIGNMENT;
  }

  private void awaitDone() {
    wait.reset();
    while (!natives.isDone()) {
      wait.pauseForAll();
    }
  }
}
