package io.ccl.runtime.collective;

import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Totals;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs one collective's plan, tile by tile and round by round. */
final class PlanRunner {
  private final int size;
  private final String transportName;
  private final Lifecycle lifecycle;
  private final PlanCache plans;
  private final ScheduleMemory areas = new ScheduleMemory();
  private final ScratchBuffer scratch;
  private final ScratchBuffer spill;
  private final TransportRounds transportRounds;
  private final @Nullable NativeCalls nativeCalls;
  private final CallCounters uncounted = new CallCounters();
  private HostMemory barrierScratch = HostMemory.of(Arena.ofAuto().allocate(Long.BYTES));

  PlanRunner(CommunicatorContext context, Lifecycle lifecycle, PlanCache plans, CallWait wait) {
    this.size = context.membership().size();
    this.transportName = context.transport().name();
    this.lifecycle = lifecycle;
    this.plans = plans;
    this.scratch = new ScratchBuffer(context.memory());
    this.spill = new ScratchBuffer(context.memory());
    this.transportRounds = new TransportRounds(context, areas, wait, spill);
    this.nativeCalls =
        context.natives() == null
            ? null
            : new NativeCalls(context.natives(), size, areas, wait, spill);
  }

  /** Offsets are in bytes. */
  void run(
      CachedPlan call,
      long stamp,
      @Nullable DeviceMemory in,
      long inOffset,
      @Nullable DeviceMemory out,
      long outOffset,
      CallCounters counters) {
    if (call.copiesInput() && in != null && out != null) {
      call.kernels().copy(out, outOffset, in, inOffset, call.shape().count());
      in = out;
      inOffset = outOffset;
    }
    Plan plan = call.plan();
    NativeCalls library = nativeCalls;
    if (library != null && !call.isBarrier() && (plan == null || library.natives().exchanges())) {
      if (library.natives().checksCalls()) {
        run(plans.barrier(), stamp, null, 0, null, 0, uncounted);
      }
      if (plan == null) {
        library.runWhole(call, in, inOffset, out, outOffset, counters);
        return;
      }
    } else {
      library = null;
    }
    if (plan != null) {
      counters.name(plan.algorithm(), library == null ? transportName : library.natives().name());
      areas.bind(
          in == null ? ScheduleMemory.ABSENT : in,
          inOffset,
          out == null ? ScheduleMemory.ABSENT : out,
          outOffset,
          call.widthShift());
      transportRounds.bind(call.kernels(), stamp);
      Round sole = call.soleRound();
      if (sole != null && library == null) {
        counters.steps++;
        transportRounds.run(sole, sole.locals().length > 0, counters);
      } else {
        runTiles(call, plan, library, call.isBarrier() ? counted(plan, counters) : counters);
      }
      areas.unbind();
      transportRounds.flush();
    }
  }

  void runGroup(PlannedCollective[] group, long stamp, CallCounters counters, Totals totals) {
    NativeCalls library = Objects.requireNonNull(nativeCalls);
    if (library.natives().checksCalls()) {
      run(plans.barrier(), stamp, null, 0, null, 0, uncounted);
    }
    long sent = counters.bytesSent;
    long received = counters.bytesReceived;
    library.runGroup(group, counters);
    totals.bytesSent += counters.bytesSent - sent;
    totals.bytesReceived += counters.bytesReceived - received;
  }

  // The statistics count a barrier's rounds, but not its bytes, which are not the user's data.
  private CallCounters counted(Plan barrier, CallCounters counters) {
    for (Schedule schedule : barrier.schedules()) {
      counters.steps += schedule.rounds().length;
    }
    return uncounted;
  }

  private void runTiles(
      CachedPlan call, Plan plan, @Nullable NativeCalls library, CallCounters counters) {
    Schedule[] schedules = plan.schedules();
    for (int i = 0; i < schedules.length; i++) {
      long scratchBytes = areas.bytes(schedules[i].scratchCount());
      if (scratchBytes > 0) {
        areas.bindScratch(
            call.isBarrier() ? barrierScratch(scratchBytes) : scratch.atLeast(scratchBytes));
      }
      @Nullable ShardedTile[] shardedTiles = library == null ? call.shardedTiles() : null;
      ShardedTile sharded = shardedTiles == null ? null : shardedTiles[i];
      for (long tiles = plan.repeats()[i]; tiles > 0; tiles--) {
        if (sharded == null || !transportRounds.tryAllReduceInPlace(sharded, counters)) {
          for (Round round : schedules[i].rounds()) {
            runRound(round, call.kernels(), library, counters);
          }
        }
        areas.advance(plan.tileCount());
        if (tiles > 1) {
          lifecycle.checkWait();
        }
      }
    }
  }

  private void runRound(
      Round round, DeviceKernels kernels, @Nullable NativeCalls library, CallCounters counters) {
    if (round.sends().length + round.receives().length > 0) {
      counters.steps++;
      if (library == null) {
        transportRounds.run(round, false, counters);
      } else {
        library.runRound(round, kernels, counters);
      }
    }
    for (Step step : round.locals()) {
      counters.reductionLaunches += areas.runLocal(step, kernels, size) ? 1 : 0;
    }
  }

  private HostMemory barrierScratch(long bytes) {
    if (barrierScratch.byteSize() < bytes) {
      barrierScratch = HostMemory.of(Arena.ofAuto().allocate(bytes, Long.BYTES));
    }
    return barrierScratch;
  }

  void free() {
    areas.unbind();
    scratch.free();
    spill.free();
    transportRounds.free();
  }
}
