package io.ccl.backend.nccl.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl.CclException;
import io.ccl.spi.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Finds NVIDIA's driver and checks that it is usable.
 *
 * <p>It does not use JCuda, for two reasons. If JCuda's class fails to initialise, it cannot be
 * tried again. And loading JCuda binds the process to the system's C++ library, before NCCL can ask
 * for a newer one.
 */
public final class Driver {
  /**
   * The functions that ccl calls through JCuda. They are checked here because JCuda binds lazily,
   * and a missing one would crash the JVM.
   */
  static final List<String> SYMBOLS =
      List.of(
          "cuCtxGetCurrent",
          "cuCtxGetDevice",
          "cuCtxPopCurrent_v2",
          "cuCtxPushCurrent_v2",
          "cuDeviceGet",
          "cuDevicePrimaryCtxRelease_v2",
          "cuDevicePrimaryCtxRetain",
          "cuEventCreate",
          "cuEventDestroy_v2",
          "cuEventQuery",
          "cuEventRecord",
          "cuGetErrorString",
          "cuLaunchKernel",
          "cuMemAlloc_v2",
          "cuMemFreeHost",
          "cuMemFree_v2",
          "cuMemHostAlloc",
          "cuMemcpyAsync",
          "cuMemsetD8Async",
          "cuModuleGetFunction",
          "cuModuleLoadData",
          "cuModuleUnload",
          "cuPointerGetAttribute",
          "cuStreamCreate",
          "cuStreamDestroy_v2",
          "cuStreamGetCtx",
          "cuStreamIsCapturing",
          "cuStreamQuery",
          "cuStreamSynchronize");

  private static final String NAME = "libcuda.so.1";
  private static final int OLDEST = 12_000;
  private static final int NAME_BYTES = 256;

  private final NativeLibrary library;
  private final int version;
  private final int gpuCount;

  private Driver(NativeLibrary library) {
    this.library = library;
    this.version = integer("cuDriverGetVersion");
    if (version < OLDEST) {
      throw new CclException(
          "the NVIDIA driver supports CUDA "
              + versionText()
              + ", but ccl needs CUDA 12 or later: install driver 525 or later");
    }
    SYMBOLS.forEach(library::address);
    call("cuInit", 0);
    this.gpuCount = integer("cuDeviceGetCount");
    if (gpuCount == 0) {
      throw new CclException(
          "the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
  }

  /** Returns the initialised driver, or throws with what is missing and how to get it. */
  public static Driver load(Settings settings) {
    JCudaLoader.checkPlatform();
    Optional<NativeLibrary> chosen = settings.text(CudaRank.LIBRARY).map(Driver::chosen);
    // JCuda and NCCL ask for the driver by name, and get whichever was loaded first.
    NativeLibrary named = NativeLibrary.onSystemPath(NAME).orElse(null);
    if (chosen.isPresent()
        && (named == null || named.address("cuInit") != chosen.get().address("cuInit"))) {
      throw settings.invalid(
          CudaRank.LIBRARY, "a " + NAME + ", and the same one throughout a process");
    }
    if (named == null) {
      throw new CclException(
          "no NVIDIA driver was found ("
              + NAME
              + "): install driver 525 or later, give a container its GPUs (docker run --gpus all),"
              + " or set CCL_CUDA_LIBRARY to the file");
    }
    return new Driver(chosen.orElse(named));
  }

  /** Returns the number of GPUs that this process may use. */
  public int gpuCount() {
    return gpuCount;
  }

  CaptureMode captureMode() {
    return new CaptureMode(library);
  }

  /** Returns a line for the driver and one for each GPU. */
  public List<String> describe() {
    List<String> lines = new ArrayList<>();
    lines.add("CUDA " + versionText() + " driver: " + library.location());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment device = arena.allocate(JAVA_INT);
      MemorySegment name = arena.allocate(NAME_BYTES);
      for (int ordinal = 0; ordinal < gpuCount; ordinal++) {
        call("cuDeviceGet", device, ordinal);
        call("cuDeviceGetName", name, NAME_BYTES - 1, device.get(JAVA_INT, 0));
        lines.add("card " + ordinal + ": " + name.getString(0));
      }
    }
    return lines;
  }

  private static NativeLibrary chosen(String path) {
    try {
      return NativeLibrary.at(Path.of(path), NAME);
    } catch (CclException e) {
      throw new CclException("CCL_CUDA_LIBRARY names no usable driver: " + e.getMessage(), e);
    }
  }

  private String versionText() {
    return version / 1000 + "." + version % 1000 / 10;
  }

  private int integer(String function) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(JAVA_INT);
      call(function, value);
      return value.get(JAVA_INT, 0);
    }
  }

  private void call(String function, Object... arguments) {
    int result = invoke(function, arguments);
    if (result != 0) {
      throw new CclException(
          "the NVIDIA driver does not start: "
              + function
              + " says \""
              + explain(result)
              + "\". Check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
  }

  @SuppressWarnings("restricted")
  private String explain(int result) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(ADDRESS);
      return invoke("cuGetErrorString", result, text) == 0
          ? text.get(ADDRESS, 0).reinterpret(Integer.MAX_VALUE).getString(0)
          : "error " + result;
    }
  }

  private int invoke(String function, Object... arguments) {
    MemoryLayout[] parameters =
        Arrays.stream(arguments)
            .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
            .toArray(MemoryLayout[]::new);
    try {
      return (int)
          library
              .function(function, FunctionDescriptor.of(JAVA_INT, parameters))
              .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw NativeLibrary.unchecked(e);
    }
  }
}
