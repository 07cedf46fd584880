package io.ccl.backend.cpu.kernel;

import io.ccl.backend.cpu.system.Descriptors;
import java.nio.ByteOrder;
import java.util.Optional;
import jdk.incubator.vector.VectorShape;
import org.jspecify.annotations.Nullable;

/** Whether this JVM can run the vector kernels, and run them faster than the scalar ones. */
final class Vectors {
  /** Whether the Vector API is usable. Finding this out loads none of its classes. */
  static final boolean AVAILABLE = available();

  private Vectors() {}

  private static boolean available() {
    Optional<Module> module = ModuleLayer.boot().findModule("jdk.incubator.vector");
    if (module.isEmpty() || !Vectors.class.getModule().canRead(module.get())) {
      log(
          System.Logger.Level.INFO,
          "ccl reduces without the Vector API; for faster code, start java with"
              + " --add-modules jdk.incubator.vector",
          null);
      return false;
    }
    if (!ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)) {
      return false; // The kernels reinterpret lanes, and the Vector API does so little-endian.
    }
    // Only the optimising JIT compiler turns the Vector API into vector instructions.
    String mode = System.getProperty("java.vm.info", "");
    return !mode.contains("interpreted mode") && !mode.contains("emulated-client");
  }

  /** Never throws. */
  static void log(System.Logger.Level level, String message, @Nullable Throwable cause) {
    try {
      // The JDK's logging reads files on first use, and stays broken if that fails.
      if (Descriptors.areUsedUp()) {
        return;
      }
      System.getLogger("io.ccl.backend.cpu").log(level, message, cause);
    } catch (Throwable ignored) {
      // An exception here would fail this class's initializer, and so every later reduction in the
      // JVM.
    }
  }

  /** Loads the Vector API, so use it only if {@link #AVAILABLE} is true. */
  static final class Hardware {
    /** False if the JVM has no vector instructions for this processor: it then reports 64 bits. */
    static final boolean SUITABLE = VectorShape.preferredShape().vectorBitSize() >= 128;

    private Hardware() {}
  }
}
