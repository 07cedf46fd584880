package io.ccl.backend.cpu.kernel;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.system.Descriptors;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import org.jspecify.annotations.Nullable;

/** Whether this JVM can run the vector kernels, and run them faster than the scalar ones. */
final class Vectors {
  /** Whether the Vector API is usable. Finding this out loads none of its classes. */
  static final boolean AVAILABLE = available();

  private static final int JDK = Runtime.version().feature();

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

  /** Returns how the name of the vector kernel for a use ends, or null if this JVM has none. */
  static @Nullable String kernelFor(DataType<?> type, Variant use, boolean folds) {
    List<Class<?>> segments = List.of(use.target(), use.left(), use.right());
    boolean comparesUnsigned =
        type.isUnsigned() && (use.op() == ReduceOp.MIN || use.op() == ReduceOp.MAX);
    boolean hasNone = type.byteSize() == 1 && !type.isInteger();
    if (hasNone || segments.contains(MemorySegment.class) || (JDK < 24 && comparesUnsigned)) {
      return null;
    }
    // Before JDK 22, the Vector API refuses a segment over any array but a byte[].
    if (JDK >= 22 || areNativeOrArraysOf(byte.class, segments)) {
      return Hardware.SUITABLE ? "Vector" : null;
    }
    boolean hasArrayKernel =
        !folds
            && List.of(DataType.INT32, DataType.INT64, DataType.FLOAT32, DataType.FLOAT64)
                .contains(type);
    return hasArrayKernel && areNativeOrArraysOf(type.carrier(), segments) && Hardware.SUITABLE
        ? "ArrayVector"
        : null;
  }

  private static boolean areNativeOrArraysOf(Class<?> element, List<Class<?>> segments) {
    return segments.stream().allMatch(each -> SegmentKinds.element(each, element) == element);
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

    /** JDK 24 renamed it. */
    static final VectorOperators.Comparison UNSIGNED_GT =
        (VectorOperators.Comparison) constant(JDK >= 24 ? "UGT" : "UNSIGNED_GT");

    private Hardware() {}

    /** Returns an operator by name, since not all JDKs have the unsigned ones to link to. */
    static VectorOperators.Binary operator(String name) {
      return (VectorOperators.Binary) constant(name);
    }

    private static Object constant(String name) {
      try {
        return VectorOperators.class.getField(name).get(null);
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException("this JDK's Vector API has no " + name, e);
      }
    }
  }
}
