package io.ccl.backend.nccl;

import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxReset;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemcpyAsync;
import static jcuda.driver.JCudaDriver.cuStreamBeginCapture;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import jcuda.NativePointerObject;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUgraph;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;

/**
 * Simulates other code in the process that uses a GPU through JCuda, with one stream, on one
 * thread.
 */
final class Application implements AutoCloseable {
  private final CUdevice device = new CUdevice();
  private final CUstream stream = new CUstream();
  private final List<Long> allocations = new ArrayList<>();
  private final CUcontext context = new CUcontext();
  private final boolean primary;
  private boolean wasReset;

  /** Make one only once ccl has loaded JCuda. */
  Application(int ordinal) {
    this(ordinal, true);
  }

  /** Uses the card's primary context, or else one of its own. */
  Application(int ordinal, boolean primary) {
    this.primary = primary;
    assertEquals(0, cuDeviceGet(device, ordinal));
    if (primary) {
      assertEquals(0, cuDevicePrimaryCtxRetain(context, device));
      assertEquals(0, cuCtxPushCurrent(context));
    } else {
      assertEquals(0, JCudaDriver.cuCtxCreate(context, 0, device));
    }
    assertEquals(0, cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING));
  }

  long stream() {
    return address(stream);
  }

  long allocate(long bytes) {
    CUdeviceptr pointer = new CUdeviceptr();
    assertEquals(0, cuMemAlloc(pointer, bytes));
    allocations.add(address(pointer));
    return address(pointer);
  }

  void free(long address) {
    allocations.remove(Long.valueOf(address));
    assertEquals(0, cuMemFree(pointer(address)));
  }

  /** Enqueues a copy. The stand-in does not run it until something waits for the stream. */
  void copy(long to, long from, long bytes) {
    assertEquals(0, cuMemcpyAsync(pointer(to), pointer(from), bytes, stream));
  }

  void synchronize() {
    assertEquals(0, cuStreamSynchronize(stream));
  }

  void beginCapture() {
    assertEquals(0, cuStreamBeginCapture(stream, 0));
  }

  void endCapture() {
    assertEquals(0, JCudaDriver.cuStreamEndCapture(stream, new CUgraph()));
  }

  void resetGpu() {
    wasReset = true;
    assertEquals(0, cuDevicePrimaryCtxReset(device));
  }

  @Override
  public void close() {
    if (!wasReset) {
      List.copyOf(allocations).forEach(this::free);
      assertEquals(0, cuStreamDestroy(stream));
    }
    assertEquals(0, cuCtxPopCurrent(new CUcontext()));
    assertEquals(
        0, primary ? cuDevicePrimaryCtxRelease(device) : JCudaDriver.cuCtxDestroy(context));
  }

  private static CUdeviceptr pointer(long address) {
    return new CUdeviceptr().withByteOffset(address);
  }

  private static long address(NativePointerObject handle) {
    return Long.parseLong(handle.toString().replaceAll(".*nativePointer=0x(\\w+).*", "$1"), 16);
  }
}
