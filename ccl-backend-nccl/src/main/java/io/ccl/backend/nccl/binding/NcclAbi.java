package io.ccl.backend.nccl.binding;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.util.List;

/** The constants and layouts of {@code nccl.h}, and the versions that matter to ccl. */
public final class NcclAbi {
  /** {@code ncclSuccess}. */
  public static final int SUCCESS = 0;

  /** {@code ncclInProgress}. */
  public static final int IN_PROGRESS = 7;

  /** {@code NCCL_UNIQUE_ID_BYTES}. */
  public static final int UNIQUE_ID_BYTES = 128;

  /** Stands for a type or operator that NCCL lacks. */
  public static final int NONE = -1;

  /** The first version with {@code ncclAlltoAll}, {@code ncclGather} and {@code ncclScatter}. */
  public static final int HAS_ALL_TO_ALL = 22803;

  /**
   * Before this version, NCCL keeps an unfinished call in the thread-local storage of the thread
   * that made it.
   */
  public static final int CALLS_OUTLIVE_THREADS = 22703;

  /** The first version with {@code ncclCommSplit}. */
  static final int OLDEST = 21801;

  static final int BYTES = 0;
  static final int SCALAR_HOST_IMMEDIATE = 1;
  static final int MAGIC = 0xcafebeef;
  static final int UNDEFINED = Integer.MIN_VALUE;

  /**
   * {@code ncclConfig_t} as of {@link #OLDEST}. Later versions use defaults for the fields that
   * they added.
   */
  static final StructLayout CONFIG =
      MemoryLayout.structLayout(
          JAVA_LONG.withName("size"),
          JAVA_INT.withName("magic"),
          JAVA_INT.withName("version"),
          JAVA_INT.withName("blocking"),
          JAVA_INT.withName("cgaClusterSize"),
          JAVA_INT.withName("minCTAs"),
          JAVA_INT.withName("maxCTAs"),
          ADDRESS.withName("netName"),
          JAVA_INT.withName("splitShare"),
          // Padding in 2.18, but some later versions read it whatever version the struct declares.
          JAVA_INT.withName("trafficClass"));

  private NcclAbi() {}

  /** Returns the {@code ncclDataType_t}, or {@link #NONE}. */
  public static int type(DataType<?> type) {
    return switch (type.name()) {
      case "int8" -> BYTES;
      case "uint8" -> 1;
      case "int32" -> 2;
      case "uint32" -> 3;
      case "int64" -> 4;
      case "uint64" -> 5;
      case "float16" -> 6;
      case "float32" -> 7;
      case "float64" -> 8;
      case "bfloat16" -> 9;
      default -> NONE;
    };
  }

  /** Returns the built-in {@code ncclRedOp_t}, or {@link #NONE}. */
  public static int operator(ReduceOp op) {
    return switch (op.name()) {
      case "SUM" -> 0;
      case "PRODUCT" -> 1;
      case "MAX" -> 2;
      case "MIN" -> 3;
      case "AVG" -> 4;
      default -> NONE;
    };
  }

  /** Formats a version code as major.minor.patch. */
  public static String versionText(int code) {
    return code < 10_000
        ? code / 1000 + "." + code / 100 % 10 + "." + code % 100
        : code / 10_000 + "." + code / 100 % 100 + "." + code % 100;
  }

  /**
   * Returns the configuration of a non-blocking communicator, the only kind that can be aborted.
   */
  static MemorySegment nonBlocking(Arena arena) {
    MemorySegment config = arena.allocate(CONFIG);
    config.set(JAVA_LONG, offset("size"), CONFIG.byteSize());
    config.set(JAVA_INT, offset("magic"), MAGIC);
    config.set(JAVA_INT, offset("version"), OLDEST);
    config.set(JAVA_INT, offset("blocking"), 0);
    // With shared resources, aborting a child would also abort its parent.
    config.set(JAVA_INT, offset("splitShare"), 0);
    for (String field : List.of("cgaClusterSize", "minCTAs", "maxCTAs", "trafficClass")) {
      config.set(JAVA_INT, offset(field), UNDEFINED);
    }
    return config;
  }

  private static long offset(String field) {
    return CONFIG.byteOffset(groupElement(field));
  }
}
