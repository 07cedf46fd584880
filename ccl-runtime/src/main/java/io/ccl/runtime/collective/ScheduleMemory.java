package io.ccl.runtime.collective;

import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Step;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;

/** Maps a running schedule's areas (input, output and scratch) to the call's real memory. */
final class ScheduleMemory {
  /** Stands for an area that a call does not have. */
  static final DeviceMemory ABSENT = HostMemory.of(MemorySegment.NULL);

  private DeviceMemory input = ABSENT;
  private DeviceMemory output = ABSENT;
  private DeviceMemory scratch = ABSENT;
  private long inputBase;
  private long outputBase;
  private int widthShift;

  void bind(DeviceMemory in, long inOffset, DeviceMemory out, long outOffset, int shift) {
    input = in;
    output = out;
    inputBase = inOffset;
    outputBase = outOffset;
    widthShift = shift;
  }

  @SuppressWarnings("ReferenceEquality")
  void bindScratch(DeviceMemory memory) {
    if (scratch != memory) {
      scratch = memory;
    }
  }

  /** Lets go of the caller's memory, so that it can be collected. */
  @SuppressWarnings(
      "NullAway") // Storing null skips the collector's barrier; bind comes before any use.
  void unbind() {
    input = null;
    output = null;
  }

  void advance(long count) {
    inputBase += bytes(count);
    outputBase += bytes(count);
  }

  long bytes(long count) {
    return count << widthShift;
  }

  long count(long bytes) {
    return bytes >> widthShift;
  }

  DeviceMemory memory(Area area) {
    return area == Area.INPUT ? input : area == Area.OUTPUT ? output : scratch;
  }

  long offset(Area area, long index) {
    return (area == Area.INPUT ? inputBase : area == Area.OUTPUT ? outputBase : 0) + bytes(index);
  }

  /** Returns whether a receive reduces, in place, into the very range that a send reads. */
  boolean isInPlace(Step send, Step receive) {
    long target = position(receive.target(), receive.targetOffset());
    return (receive.source() == receive.target() || receive.source() == send.source())
        && position(send.source(), send.sourceOffset()) == target
        && position(receive.source(), receive.sourceOffset()) == target;
  }

  private long position(Area area, long index) {
    return memory(area).position() + offset(area, index);
  }

  /** Copies or reduces part of what a step receives, from {@code skip} bytes into the step on. */
  @SuppressWarnings("ReferenceEquality")
  void applyReceived(
      Step step,
      DeviceKernels kernels,
      long skip,
      DeviceMemory received,
      long receivedAt,
      long count) {
    DeviceMemory target = memory(step.target());
    long to = offset(step.target(), step.targetOffset()) + skip;
    if (step.kind() == Step.Kind.RECEIVE) {
      if (target != received || to != receivedAt) {
        kernels.copy(target, to, received, receivedAt, count);
      }
      return;
    }
    DeviceMemory own = memory(step.source());
    long ownAt = offset(step.source(), step.sourceOffset()) + skip;
    boolean ownFirst = step.kind() == Step.Kind.RECEIVE_REDUCE_RIGHT;
    kernels.reduce(
        target,
        to,
        ownFirst ? own : received,
        ownFirst ? ownAt : receivedAt,
        ownFirst ? received : own,
        ownFirst ? receivedAt : ownAt,
        count);
  }

  /** Runs a local step, and returns whether it was a reduction. */
  boolean runLocal(Step step, DeviceKernels kernels, int ranks) {
    DeviceMemory target = memory(step.target());
    long to = offset(step.target(), step.targetOffset());
    DeviceMemory source = memory(step.source());
    long from = offset(step.source(), step.sourceOffset());
    switch (step.kind()) {
      case COPY -> kernels.copy(target, to, source, from, step.count());
      case REDUCE ->
          kernels.reduce(
              target,
              to,
              source,
              from,
              memory(step.other()),
              offset(step.other(), step.otherOffset()),
              step.count());
      case FOLD -> kernels.fold(target, to, source, from, step.operands(), step.count());
      case FINISH -> kernels.finish(target, to, step.count(), ranks);
      case IDENTITY -> kernels.identity(target, to, step.count());
      default -> throw new IllegalStateException(step + " is not a local step");
    }
    return step.kind() == Step.Kind.REDUCE || step.kind() == Step.Kind.FOLD;
  }
}
