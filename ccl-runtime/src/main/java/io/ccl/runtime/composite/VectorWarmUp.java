package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.Compressor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Says when {@link VectorLoops} may be used. The Vector API is a hundred times slower than plain
 * loops until the JIT's optimising compiler has compiled it. So once a JVM has compressed enough to
 * repay that, a short-lived thread runs the loops on scratch data until they are fast.
 */
final class VectorWarmUp {
  /** By then the plain loops are compiled, and so do not queue behind these for the compiler. */
  private static final int BLOCKS_BEFORE_WARM_UP = 4096;

  /** Short rounds waste little work in slow code after the compiler has been asked. */
  private static final int LENGTH = 4096;

  private static final long LONGEST_NANOS = 60_000_000_000L;

  /** Several times what a compiled round takes. One loop that is not compiled takes longer. */
  private static final long FAST_ROUND_NANOS = 50_000;

  private static final int FAST_ROUNDS = 20;
  private static final AtomicInteger BLOCKS = new AtomicInteger();
  private static volatile boolean warm;

  private VectorWarmUp() {}

  static boolean isWarm() {
    return warm;
  }

  /** Counts a block that the loops could have served, and returns whether they may. */
  static boolean mayServeBlock() {
    if (!warm
        && BLOCKS.get() < BLOCKS_BEFORE_WARM_UP
        && BLOCKS.incrementAndGet() == BLOCKS_BEFORE_WARM_UP
        && isAvailable()) {
      try {
        Thread.ofPlatform()
            .daemon()
            .name("ccl-kernel-warm-up")
            .inheritInheritableThreadLocals(false)
            .start(VectorWarmUp::run);
      } catch (OutOfMemoryError noThread) {
        BLOCKS.set(0);
      }
    }
    return warm;
  }

  private static boolean isAvailable() {
    String mode = System.getProperty("java.vm.info", "");
    return ModuleLayer.boot()
            .findModule("jdk.incubator.vector")
            .filter(VectorWarmUp.class.getModule()::canRead)
            .isPresent()
        && ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)
        && !mode.contains("interpreted mode")
        && !mode.contains("emulated-client");
  }

  private static void run() {
    try (Arena arena = Arena.ofShared()) {
      warm = VectorLoops.suitHardware() && becomesFast(arena);
    } catch (OutOfMemoryError e) {
      BLOCKS.set(0);
    }
  }

  private static boolean becomesFast(Arena arena) {
    MemorySegment data = arena.allocate((long) Float.BYTES * LENGTH, Float.BYTES);
    MemorySegment residual = arena.allocate((long) Float.BYTES * LENGTH, Float.BYTES);
    float[] values = new float[LENGTH];
    ByteBuffer payload = ByteBuffer.allocate(4 * BLOCK_ELEMENTS).order(ByteOrder.LITTLE_ENDIAN);
    FusedCodec codec = new FusedCodec(LENGTH);
    int[] starts = {0};
    for (int i = 0; i < LENGTH; i++) {
      data.setAtIndex(ValueLayout.JAVA_FLOAT, i, (float) Math.sin(i));
    }
    long start = System.nanoTime();
    for (Compressor compressor :
        List.of(Compressor.bfloat16(), Compressor.float16(), Compressor.int8())) {
      for (int fast = 0; fast < FAST_ROUNDS; ) {
        long before = System.nanoTime();
        codec.add(data, 0, residual, 0, values, compressor);
        for (int i = 0; i < LENGTH; i++) {
          i = VectorLoops.skipBelow(values, i, LENGTH, Float.floatToRawIntBits(0.9999f));
        }
        codec.encode(compressor, values, payload, 0, residual, 0);
        codec.decode(compressor, payload, starts, 1, residual, 0);
        residual.fill((byte) 0);
        long now = System.nanoTime();
        if (now - before < FAST_ROUND_NANOS) {
          fast++;
        } else {
          // The program and the compiler need the processor more.
          LockSupport.parkNanos(4 * (now - before));
        }
        if (now - start > LONGEST_NANOS) {
          return false;
        }
      }
    }
    return true;
  }
}
