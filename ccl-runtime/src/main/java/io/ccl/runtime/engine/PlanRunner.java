package io.ccl.runtime.engine;

import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.Tally;
import io.ccl.runtime.memory.Kernels;
import io.ccl.runtime.memory.Scratch;
import io.ccl.runtime.progress.Health;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/** The executor: runs one prepared collective, tile by tile and round by round. */
final class PlanRunner {
  private final int size;
  private final String transportName;
  private final Health health;
  private final PlanCache plans;
  private final Areas areas = new Areas();
  private final Scratch scratch;
  private final Scratch spill;
  private final TransportRounds transportRounds;
  private final @Nullable NativeCalls nativeCalls;
  private final Tally uncounted = new Tally();
  private HostMemory barrierScratch = HostMemory.of(Arena.ofAuto().allocate(Long.BYTES));

  PlanRunner(Wiring wiring, Health health, PlanCache plans, CallWait wait) {
    this.size = wiring.membership().size();
    this.transportName = wiring.transport().name();
    this.health = health;
    this.plans = plans;
    this.scratch = new Scratch(wiring.memory());
    this.spill = new Scratch(wiring.memory());
    this.transportRounds = new TransportRounds(wiring, areas, wait, spill);
    this.nativeCalls =
        wiring.natives() == null
            ? null
            : new NativeCalls(wiring.natives(), size, areas, wait, spill);
  }

  /** Offsets are in bytes. */
  void run(
      Prepared call,
      long stamp,
      @Nullable DeviceMemory in,
      long inOffset,
      @Nullable DeviceMemory out,
      long outOffset,
      Tally tally) {
    Plan plan = call.plan();
    NativeCalls library = nativeCalls;
    if (library != null && !call.isBarrier() && (plan == null || library.natives().exchanges())) {
      if (library.natives().checksCalls()) {
        run(plans.barrier(), stamp, null, 0, null, 0, uncounted);
      }
      if (plan == null) {
        library.runWhole(call, in, inOffset, out, outOffset, tally);
        return;
      }
    } else {
      library = null;
    }
    if (plan != null) {
      tally.name(plan.algorithm(), library == null ? transportName : library.natives().name());
      areas.bind(
          in == null ? Areas.ABSENT : in,
          inOffset,
          out == null ? Areas.ABSENT : out,
          outOffset,
          call.widthShift());
      transportRounds.bind(call.kernels(), stamp);
      Round sole = call.soleRound();
      if (sole != null && library == null) {
        tally.steps++;
        transportRounds.run(sole, sole.locals().length > 0, tally);
      } else {
        runTiles(call, plan, library, call.isBarrier() ? counted(plan, tally) : tally);
      }
      areas.unbind();
      transportRounds.flush();
    }
  }

  // A barrier's tokens are no payload, so only its rounds count.
  private Tally counted(Plan barrier, Tally tally) {
    for (Schedule schedule : barrier.schedules()) {
      tally.steps += schedule.rounds().length;
    }
    return uncounted;
  }

  private void runTiles(Prepared call, Plan plan, @Nullable NativeCalls library, Tally tally) {
    Schedule[] schedules = plan.schedules();
    for (int i = 0; i < schedules.length; i++) {
      long scratchBytes = areas.bytes(schedules[i].scratchCount());
      if (scratchBytes > 0) {
        areas.bindScratch(
            call.isBarrier() ? barrierScratch(scratchBytes) : scratch.atLeast(scratchBytes));
      }
      for (long tiles = plan.repeats()[i]; tiles > 0; tiles--) {
        for (Round round : schedules[i].rounds()) {
          runRound(round, call.kernels(), library, tally);
        }
        areas.advance(plan.tileCount());
        if (tiles > 1) {
          health.checkWait();
        }
      }
    }
  }

  private void runRound(Round round, Kernels kernels, @Nullable NativeCalls library, Tally tally) {
    if (round.sends().length + round.receives().length > 0) {
      tally.steps++;
      if (library == null) {
        transportRounds.run(round, false, tally);
      } else {
        library.runRound(round, kernels, tally);
      }
    }
    for (Step step : round.locals()) {
      tally.reductionLaunches += areas.runLocal(step, kernels, size) ? 1 : 0;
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
