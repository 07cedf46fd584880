import static io.ccl.DataType.INT32;
import static jcuda.driver.JCudaDriver.cuCtxCreate;
import static jcuda.driver.JCudaDriver.cuCtxDestroy;
import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemcpyAsync;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.CudaInterop;
import io.ccl.backend.nccl.StreamCommunicator;
import java.util.List;
import java.util.stream.IntStream;
import jcuda.NativePointerObject;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;

/** The {@link Scenarios} in which other CUDA code shares the card with ccl. */
final class InteropScenarios {
  private static final int COUNT = Scenarios.COUNT;
  private static final int HALF = COUNT / 2;

  private InteropScenarios() {}

  static void streams(Communicator world) {
    CudaInterop cuda = world.extension(CudaInterop.class).orElseThrow();
    try (Context context = new Context(cuda, true)) {
      everyCall(world, cuda.onStream(world, address(context.stream)));
      everyCall(world, cuda.queueOnStream(world, address(context.stream)));
    }
  }

  private static void everyCall(Communicator world, StreamCommunicator on) {
    int rank = world.rank();
    int peer = 1 - rank;
    DeviceBuffer<Integer> mine = Scenarios.input(world);
    DeviceBuffer<Integer> halves = mine.slice(0, 2 * HALF);
    DeviceBuffer<Integer> half = mine.slice(0, HALF);
    DeviceBuffer<Integer> spread = Scenarios.input(world);
    List<DeviceBuffer<Integer>> out =
        IntStream.of(COUNT, COUNT, 2 * HALF, HALF, 2 * HALF, 2 * HALF, HALF, COUNT, COUNT)
            .mapToObj(count -> world.allocate(INT32, count))
            .toList();
    List.of(
            on.allReduce(mine, out.get(0), ReduceOp.SUM),
            on.broadcast(spread, 1),
            on.reduce(mine, rank == 0 ? out.get(1) : null, ReduceOp.MAX, 0),
            on.allGather(half, out.get(2)),
            on.reduceScatter(halves, out.get(3), ReduceOp.SUM),
            on.allToAll(halves, out.get(4)),
            on.gather(half, rank == 0 ? out.get(5) : null, 0),
            on.scatter(rank == 1 ? halves : null, out.get(6), 1),
            on.sendReceive(mine, peer, out.get(7), peer),
            rank == 1 ? on.send(mine, 0) : on.receive(out.get(8), 1))
        .forEach(Request::await);
    Scenarios.expect("allReduce", out.get(0), Scenarios::sum);
    Scenarios.expect("broadcast", spread, i -> Scenarios.value(1, i));
    Scenarios.expect("allGather", out.get(2), i -> Scenarios.value(i / HALF, i % HALF));
    Scenarios.expect("reduceScatter", out.get(3), i -> Scenarios.sum(rank * HALF + i));
    Scenarios.expect(
        "allToAll", out.get(4), i -> Scenarios.value(i / HALF, rank * HALF + i % HALF));
    Scenarios.expect("scatter", out.get(6), i -> Scenarios.value(1, rank * HALF + i));
    Scenarios.expect("sendReceive", out.get(7), i -> Scenarios.value(peer, i));
    if (rank == 0) {
      Scenarios.expect("reduce", out.get(1), i -> Scenarios.value(1, i));
      Scenarios.expect("gather", out.get(5), i -> Scenarios.value(i / HALF, i % HALF));
      Scenarios.expect("receive", out.get(8), i -> Scenarios.value(1, i));
    }
  }

  static void pointers(Communicator world) {
    CudaInterop cuda = world.extension(CudaInterop.class).orElseThrow();
    for (boolean primary : new boolean[] {true, false}) {
      DeviceBuffer<Integer> mine = Scenarios.input(world);
      DeviceBuffer<Integer> result = world.allocate(INT32, COUNT);
      CUdeviceptr source = new CUdeviceptr().withByteOffset(cuda.pointer(mine));
      CUdeviceptr target = new CUdeviceptr().withByteOffset(cuda.pointer(result));
      try (Context context = new Context(cuda, primary)) {
        CUdeviceptr own = new CUdeviceptr();
        cuMemAlloc(own, 4L * COUNT);
        DeviceBuffer<Integer> wrapped = cuda.wrap(INT32, address(own), COUNT);
        cuMemcpyAsync(own, source, 4L * COUNT, context.stream);
        Request sum =
            cuda.onStream(world, address(context.stream)).allReduce(wrapped, ReduceOp.SUM);
        cuMemcpyAsync(target, own, 4L * COUNT, context.stream);
        sum.await();
        cuStreamSynchronize(context.stream);
        Scenarios.expect("a sum between two copies", result, Scenarios::sum);
        world.allReduce(wrapped, ReduceOp.XOR);
        Scenarios.expect("ccl's own kernel on the caller's memory", wrapped, _ -> 0);
        Scenarios.require(isRefused(cuda, address(own), 1L << 30), "too long a range is refused");
        cuMemFree(own);
      }
    }
  }

  private static boolean isRefused(CudaInterop cuda, long pointer, long count) {
    try {
      cuda.wrap(INT32, pointer, count);
      return false;
    } catch (IllegalArgumentException expected) {
      return true;
    }
  }

  private static long address(NativePointerObject handle) {
    return new NativePointerObject(handle) {
      long value() {
        return getNativePointer();
      }
    }.value();
  }

  /** The card's primary context or a new one, current on this thread, with a stream. */
  private static final class Context implements AutoCloseable {
    final CUstream stream = new CUstream();
    private final CUdevice device = new CUdevice();
    private final CUcontext context = new CUcontext();
    private final boolean primary;

    Context(CudaInterop cuda, boolean primary) {
      this.primary = primary;
      JCudaDriver.setExceptionsEnabled(true);
      cuDeviceGet(device, cuda.device());
      if (primary) {
        cuDevicePrimaryCtxRetain(context, device);
        cuCtxPushCurrent(context);
      } else {
        cuCtxCreate(context, 0, device);
      }
      cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING);
    }

    @Override
    public void close() {
      cuStreamDestroy(stream);
      cuCtxPopCurrent(new CUcontext());
      if (primary) {
        cuDevicePrimaryCtxRelease(device);
      } else {
        cuCtxDestroy(context);
      }
    }
  }
}
