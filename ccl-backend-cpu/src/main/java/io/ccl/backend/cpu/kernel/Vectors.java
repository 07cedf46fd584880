package io.ccl.backend.cpu.kernel;

import io.ccl.backend.cpu.system.Descriptors;
import java.nio.ByteOrder;
import java.util.Optional;
import jdk.incubator.vector.VectorShape;

/** Whether this JVM can run the vector kernels, and run them faster than the scalar ones. */
final class Vectors {
  /** Found without loading any of the Vector API. */
  static final boolean AVAILABLE = available();

  private Vectors() {}

  private static boolean available() {
    Optional<Module> module = ModuleLayer.boot().findModule("jdk.incubator.vector");
    if (module.isEmpty() || !Vectors.class.getModule().canRead(module.get())) {
      suggestVectors();
      return false;
    }
    if (!ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN)) {
      return false; // The kernels reinterpret lanes, which the Vector API does in this order.
    }
    // Only the optimising compiler turns the Vector API into instructions.
    String mode = System.getProperty("java.vm.info", "");
    return !mode.contains("interpreted mode") && !mode.contains("emulated-client");
  }

  private static void suggestVectors() {
    try {
      // The JDK's logging reads files on first use, and stays broken if it cannot.
      if (Descriptors.areUsedUp()) {
        return;
      }
      System.getLogger("io.ccl.backend.cpu")
          .log(
              System.Logger.Level.INFO,
              "ccl reduces with scalar code; for faster vector code, start java with"
                  + " --add-modules jdk.incubator.vector");
    } catch (Throwable ignored) {
      // Thrown from this class's initializer, it would fail every later reduction in the JVM.
    }
  }

  /** Holds what needs the Vector API, so touch it only if that is {@link #AVAILABLE}. */
  static final class Hardware {
    /** A processor that the JVM has no vector instructions for reports 64 bits. */
    static final boolean SUITABLE = VectorShape.preferredShape().vectorBitSize() >= 128;

    private Hardware() {}
  }
}
