import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuLaunchKernel;
import static jcuda.driver.JCudaDriver.cuModuleGetFunction;
import static jcuda.driver.JCudaDriver.cuModuleLoadData;
import static jcuda.driver.JCudaDriver.cuModuleUnload;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.CudaInterop;
import java.util.Arrays;
import java.util.stream.IntStream;
import jcuda.NativePointerObject;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;

/**
 * A kernel writes a buffer, ccl reduces it on the same stream, and a second kernel reads the sums.
 * The host waits only once, at the end.
 *
 * <p>{@code ./ccl run -np 2 --backend nccl examples/JCudaStream.java}
 */
public final class JCudaStream {
  private static final int COUNT = 256;

  /** With i the thread: fill does data[i] = i * factor, and square does out[i] = data[i]^2. */
  private static final String KERNELS =
      """
      .version 7.0
      .target sm_50
      .address_size 64
      .visible .entry fill(.param .u64 data, .param .u64 factor)
      {
        .reg .b32 %i, %value;
        .reg .b64 %address, %offset, %factor;
        mov.u32 %i, %tid.x;
        mul.wide.u32 %offset, %i, 4;
        ld.param.u64 %factor, [factor];
        cvt.u32.u64 %value, %factor;
        mul.lo.u32 %value, %value, %i;
        ld.param.u64 %address, [data];
        cvta.to.global.u64 %address, %address;
        add.u64 %address, %address, %offset;
        st.global.u32 [%address], %value;
        ret;
      }
      .visible .entry square(.param .u64 data, .param .u64 out)
      {
        .reg .b32 %i, %value;
        .reg .b64 %address, %offset;
        mov.u32 %i, %tid.x;
        mul.wide.u32 %offset, %i, 4;
        ld.param.u64 %address, [data];
        cvta.to.global.u64 %address, %address;
        add.u64 %address, %address, %offset;
        ld.global.u32 %value, [%address];
        mul.lo.u32 %value, %value, %value;
        ld.param.u64 %address, [out];
        cvta.to.global.u64 %address, %address;
        add.u64 %address, %address, %offset;
        st.global.u32 [%address], %value;
        ret;
      }
      """;

  private JCudaStream() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join();
        DeviceBuffer<Integer> data = world.allocate(DataType.INT32, COUNT);
        DeviceBuffer<Integer> squares = world.allocate(DataType.INT32, COUNT)) {
      CudaInterop cuda = world.extension(CudaInterop.class).orElseThrow();
      JCudaDriver.setExceptionsEnabled(true);
      CUdevice device = new CUdevice();
      CUcontext context = new CUcontext();
      CUmodule module = new CUmodule();
      CUstream stream = new CUstream();
      cuDeviceGet(device, cuda.device());
      cuDevicePrimaryCtxRetain(context, device);
      cuCtxPushCurrent(context);
      cuModuleLoadData(module, KERNELS);
      cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING);
      // CUDA may load a kernel when it is first asked for, and that can wait for running ones.
      CUfunction fill = function(module, "fill");
      CUfunction square = function(module, "square");
      long dataPointer = cuda.pointer(data);
      long squaresPointer = cuda.pointer(squares);

      launch(fill, stream, dataPointer, world.rank() + 1);
      Request sum = cuda.queueOnStream(world, address(stream)).allReduce(data, ReduceOp.SUM);
      launch(square, stream, dataPointer, squaresPointer);

      // The request comes first: it has a deadline, and says whether the sums can be trusted.
      sum.await();
      cuStreamSynchronize(stream);
      check(world, squares);

      cuStreamDestroy(stream);
      cuModuleUnload(module);
      cuCtxPopCurrent(context);
      cuDevicePrimaryCtxRelease(device);
    }
  }

  private static CUfunction function(CUmodule module, String name) {
    CUfunction function = new CUfunction();
    cuModuleGetFunction(function, module, name);
    return function;
  }

  private static void launch(CUfunction kernel, CUstream stream, long first, long second) {
    Pointer parameters =
        Pointer.to(Pointer.to(new long[] {first}), Pointer.to(new long[] {second}));
    cuLaunchKernel(kernel, 1, 1, 1, COUNT, 1, 1, 0, stream, parameters, null);
  }

  /** Returns the native handle, which JCuda shows only to subclasses. */
  private static long address(NativePointerObject handle) {
    return new NativePointerObject(handle) {
      long value() {
        return getNativePointer();
      }
    }.value();
  }

  private static void check(Communicator world, DeviceBuffer<Integer> squares) {
    int factor = world.size() * (world.size() + 1) / 2;
    int[] found = new int[COUNT];
    squares.read(found);
    if (!Arrays.equals(
        found, IntStream.range(0, COUNT).map(i -> i * factor * i * factor).toArray())) {
      throw new IllegalStateException("wrong squares: " + Arrays.toString(found));
    }
    System.out.println(Arrays.toString(Arrays.copyOf(found, 4)) + ", correct");
  }
}
