package io.ccl.runtime.collective;

import io.ccl.ReduceOp;
import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.CallCounters;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.progress.ClosedArenas;
import io.ccl.runtime.trace.CallLog;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankTransport;
import io.ccl.spi.RankTransport.Shortcut;
import java.util.List;

/**
 * Asks the transport to run a step directly on a peer's memory. Each method returns false if the
 * transport declines.
 */
final class ZeroCopySteps {
  private final Membership membership;
  private final RankTransport transport;
  private final CallLog log;
  private final ScheduleMemory areas;
  private final CallWait wait;

  ZeroCopySteps(CommunicatorContext context, ScheduleMemory areas, CallWait wait) {
    this.membership = context.membership();
    this.transport = context.transport();
    this.log = context.membership().calls();
    this.areas = areas;
    this.wait = wait;
  }

  /** Runs a receive that reduces into the range that this rank sends to the same peer. */
  boolean reduceInPlace(Step step, DeviceKernels kernels, long stamp, CallCounters counters) {
    ReduceOp op = kernels.hostCombiner();
    if (op == null || !(areas.memory(step.target()) instanceof HostMemory memory)) {
      return false;
    }
    long offset = areas.offset(step.target(), step.targetOffset());
    long bytes = areas.bytes(step.count());
    Shortcut state;
    wait.reset();
    do {
      try {
        state =
            transport.tryReduceInPlace(
                step.peer(), stamp, kernels.device(), op, memory, offset, bytes);
      } catch (IllegalStateException e) {
        throw explain(e, step, memory, memory);
      }
    } while (waited(state, step));
    if (state == Shortcut.DONE) {
      counters.bytesSent += bytes;
      counters.bytesReceived += bytes;
      counters.reductionLaunches++;
    }
    return state == Shortcut.DONE;
  }

  /** Runs both rounds of a direct all-reduce's tile. */
  boolean allReduceInPlace(
      ShardedTile tile, DeviceKernels kernels, long stamp, CallCounters counters) {
    if (kernels.hostCombiner() == null
        || !(areas.memory(Area.OUTPUT) instanceof HostMemory memory)) {
      return false;
    }
    long bytes = areas.bytes(tile.count());
    long shardBytes = areas.bytes(tile.shardCount());
    wait.reset();
    while (true) {
      Shortcut state =
          transport.tryAllReduceInPlace(
              tile.peers(),
              stamp,
              kernels.device(),
              kernels.op(),
              memory,
              areas.offset(Area.OUTPUT, tile.start()),
              bytes,
              areas.bytes(tile.shardStart()),
              shardBytes);
      if (state == Shortcut.DECLINED) {
        return false;
      }
      if (state == Shortcut.DONE) {
        break;
      }
      log.timeStart();
      if (wait.idle()) {
        wait.stalledOnSomeLink();
      }
    }
    // The statistics are those of the two rounds that it replaces.
    long moved = bytes - shardBytes + tile.peers().length * shardBytes;
    counters.steps += 2;
    counters.bytesSent += moved;
    counters.bytesReceived += moved;
    counters.reductionLaunches += tile.peers().length;
    return true;
  }

  /** Runs a receive that is the only transfer of its round, letting the sender do part of it. */
  boolean receiveWithHelp(Step step, DeviceKernels kernels, long stamp, CallCounters counters) {
    boolean reduces = step.kind() != Step.Kind.RECEIVE;
    ReduceOp op = reduces ? kernels.hostCombiner() : null;
    if ((reduces ? op == null : !kernels.device().isHost())
        || !(areas.memory(step.target()) instanceof HostMemory target)
        || !((reduces ? areas.memory(step.source()) : target) instanceof HostMemory operand)) {
      return false;
    }
    long to = areas.offset(step.target(), step.targetOffset());
    long operandAt = reduces ? areas.offset(step.source(), step.sourceOffset()) : to;
    long bytes = areas.bytes(step.count());
    Shortcut state;
    wait.reset();
    do {
      try {
        state =
            transport.tryReceiveWithHelp(
                step.peer(), stamp, kernels.device(), op, target, to, operand, operandAt, bytes);
      } catch (IllegalStateException e) {
        throw explain(e, step, target, operand);
      }
    } while (waited(state, step));
    if (state == Shortcut.DONE) {
      counters.bytesReceived += bytes;
      counters.reductionLaunches += reduces ? 1 : 0;
    }
    return state == Shortcut.DONE;
  }

  /** The peer's segment is not visible here, so only the JDK's message shows that it was closed. */
  private RuntimeException explain(
      IllegalStateException e, Step step, HostMemory own, HostMemory otherOwn) {
    boolean peersMemory =
        "Already closed".equals(e.getMessage())
            && !ClosedArenas.isClosed(own)
            && !ClosedArenas.isClosed(otherOwn);
    return peersMemory ? ClosedArenas.blame(membership, step.peer()) : e;
  }

  private boolean waited(Shortcut state, Step step) {
    if (state != Shortcut.WAITING) {
      return false;
    }
    log.timeStart();
    if (wait.idle()) {
      wait.stalled(List.of(step.peer()));
    }
    return true;
  }
}
