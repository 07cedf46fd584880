package io.ccl.runtime.engine;

import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.Tally;
import io.ccl.runtime.memory.Kernels;
import io.ccl.runtime.memory.Scratch;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.NativeCollectives;
import org.jspecify.annotations.Nullable;

/** Runs whole collectives, or the rounds of a schedule, on a backend's own library. */
final class NativeCalls {
  private static final long ALIGNMENT = 16;

  private final NativeCollectives natives;
  private final int size;
  private final Areas areas;
  private final CallWait wait;
  private final Scratch spill;

  NativeCalls(NativeCollectives natives, int size, Areas areas, CallWait wait, Scratch spill) {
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
      Prepared call,
      @Nullable DeviceMemory in,
      long inOffset,
      @Nullable DeviceMemory out,
      long outOffset,
      Tally tally) {
    Shape shape = call.shape();
    call.kernels().device().synchronize();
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
    awaitDone();
    // The library's own traffic is unknown, so these are what went into it and came out.
    tally.name("native", natives.name());
    tally.steps++;
    long block = shape.count() << call.widthShift();
    tally.bytesSent += in == null ? 0 : block * (Sides.hasLongInput(shape.collective()) ? size : 1);
    tally.bytesReceived +=
        out == null ? 0 : block * (Sides.hasLongOutput(shape.collective()) ? size : 1);
  }

  void runRound(Round round, Kernels kernels, Tally tally) {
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
      tally.bytesSent += areas.bytes(step.count());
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
      tally.bytesReceived += areas.bytes(step.count());
    }
    natives.startExchange();
    awaitDone();
    at = 0;
    for (Step step : round.receives()) {
      if (step.kind() != Step.Kind.RECEIVE) {
        areas.absorb(step, kernels, 0, spilled, at, step.count());
        at += spillBytes(step);
        tally.reductionLaunches++;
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
