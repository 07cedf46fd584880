package io.ccl.backend.nccl.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import jcuda.driver.CUstreamCaptureMode;

/**
 * A thread's stream capture mode. Unless that is relaxed, allocating or waiting invalidates a graph
 * that any other thread is capturing in global mode.
 */
final class CaptureMode {
  static final int RELAXED = CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED;

  private static final ThreadLocal<MemorySegment> SLOT =
      ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(JAVA_INT));

  private final MethodHandle exchange;

  CaptureMode(NativeLibrary driver) {
    this.exchange =
        driver.function(
            "cuThreadExchangeStreamCaptureMode", FunctionDescriptor.of(JAVA_INT, JAVA_LONG));
  }

  /** Sets the mode of this platform thread, and returns the previous one. */
  int exchange(int mode) {
    MemorySegment slot = SLOT.get();
    slot.set(JAVA_INT, 0, mode);
    try {
      // It fails only for a value that is no mode.
      var _ = (int) exchange.invokeExact(slot.address());
    } catch (Throwable e) {
      throw NativeLibrary.unchecked(e);
    }
    return slot.get(JAVA_INT, 0);
  }
}
