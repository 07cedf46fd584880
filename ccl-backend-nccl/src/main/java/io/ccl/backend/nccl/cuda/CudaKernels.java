package io.ccl.backend.nccl.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static jcuda.driver.JCudaDriver.cuLaunchKernel;
import static jcuda.driver.JCudaDriver.cuModuleGetFunction;
import static jcuda.driver.JCudaDriver.cuModuleLoadData;
import static jcuda.driver.JCudaDriver.cuModuleUnload;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;

/** The kernels of {@link KernelText}, loaded on a GPU. Only one thread may launch at a time. */
final class CudaKernels {
  private static final int BLOCK_THREADS = 256;
  // Several times what the largest GPU runs at once. Beyond that, each thread takes more elements.
  private static final int MAX_BLOCKS = 4096;
  private static final int ARGUMENTS = KernelText.PARAMETERS.size();

  private final Gpu gpu;
  private final CUmodule module = new CUmodule();
  private final long[][] functions = new long[DataType.values().size()][ReduceOp.values().size()];
  // The arguments' values, and then their addresses.
  private final MemorySegment arguments = Arena.ofAuto().allocate(JAVA_LONG, 2L * ARGUMENTS);
  private final CUfunction function = new CUfunction();
  private final IntSupplier launch;
  private int blocks;

  CudaKernels(Gpu gpu, CudaStream stream) {
    this.gpu = gpu;
    for (int i = 0; i < ARGUMENTS; i++) {
      arguments.setAtIndex(JAVA_LONG, ARGUMENTS + i, arguments.address() + 8L * i);
    }
    Pointer table = Handles.setAddress(new Pointer(), arguments.address() + 8L * ARGUMENTS);
    this.launch =
        () ->
            cuLaunchKernel(
                function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream.handle(), table, null);
  }

  /**
   * Loads all kernels now. A lazy load could block behind a running kernel that waits for a peer.
   */
  void load() {
    byte[] text = (KernelText.module() + '\0').getBytes(StandardCharsets.US_ASCII);
    gpu.run("compiling ccl's kernels (cuModuleLoadData)", () -> cuModuleLoadData(module, text));
    for (DataType<?> type : DataType.values()) {
      for (ReduceOp op : KernelText.combiners(type)) {
        String name = KernelText.name(type, op);
        gpu.run("cuModuleGetFunction", () -> cuModuleGetFunction(function, module, name));
        functions[type.code()][op.code()] = Handles.address(function);
      }
    }
  }

  /** Launches a kernel. An average divides by {@code ranks}. */
  void launch(
      DataType<?> type,
      ReduceOp op,
      int ranks,
      long target,
      long first,
      long rest,
      int operands,
      long count) {
    if (!op.isBuiltIn() || !op.supports(type)) {
      throw new IllegalArgumentException("no kernel applies " + op + " to " + type);
    }
    if (type.isComplex() && !op.equals(ReduceOp.PRODUCT)) {
      launch(KernelText.part(type), op, ranks, target, first, rest, operands, 2 * count);
      return;
    }
    // A misaligned access would break the CUDA context for the whole process.
    if ((target | first | rest) % KernelText.part(type).byteSize() != 0) {
      throw new IllegalArgumentException("device memory is not aligned for " + type);
    }
    boolean average = op.equals(ReduceOp.AVG);
    int last =
        op.equals(op.combiner())
            ? KernelText.KEEP
            : average ? KernelText.DIVIDE : KernelText.MULTIPLY;
    arguments.setAtIndex(JAVA_LONG, 0, target);
    arguments.setAtIndex(JAVA_LONG, 1, first);
    arguments.setAtIndex(JAVA_LONG, 2, rest);
    arguments.setAtIndex(JAVA_LONG, 3, count * type.byteSize());
    arguments.setAtIndex(JAVA_LONG, 4, operands);
    arguments.setAtIndex(JAVA_LONG, 5, count);
    arguments.setAtIndex(JAVA_LONG, 6, last);
    arguments.setAtIndex(JAVA_LONG, 7, scalar(type, average ? ranks : op.factor()));
    Handles.setAddress(function, functions[type.code()][op.combiner().code()]);
    blocks = (int) Math.min(MAX_BLOCKS, Math.ceilDiv(count, BLOCK_THREADS));
    gpu.run("cuLaunchKernel", launch);
  }

  void unload() {
    gpu.release("cuModuleUnload", () -> cuModuleUnload(module));
  }

  private static long scalar(DataType<?> type, double value) {
    if (!type.isFloatingPoint()) {
      return (long) value;
    }
    return type.byteSize() == 8
        ? Double.doubleToRawLongBits(value)
        : Float.floatToRawIntBits((float) value);
  }
}
