package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUevent_flags.CU_EVENT_DISABLE_TIMING;
import static jcuda.driver.CUresult.CUDA_ERROR_NOT_READY;
import static jcuda.driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE;
import static jcuda.driver.CUstream_flags.CU_STREAM_NON_BLOCKING;
import static jcuda.driver.JCudaDriver.cuEventCreate;
import static jcuda.driver.JCudaDriver.cuEventDestroy;
import static jcuda.driver.JCudaDriver.cuEventRecord;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamGetCtx;
import static jcuda.driver.JCudaDriver.cuStreamIsCapturing;
import static jcuda.driver.JCudaDriver.cuStreamQuery;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;
import static jcuda.driver.JCudaDriver.cuStreamWaitEvent;

import java.util.function.IntSupplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;

/** A stream in a GPU's primary context. */
public final class CudaStream {
  private static final long PER_THREAD_DEFAULT = 2;

  private final Gpu gpu;
  private final CUstream handle;
  private final IntSupplier query;
  private final IntSupplier synchronize;

  private CudaStream(Gpu gpu, CUstream handle) {
    this.gpu = gpu;
    this.handle = handle;
    this.query = () -> cuStreamQuery(handle);
    this.synchronize = () -> cuStreamSynchronize(handle);
  }

  /** Creates a stream that does not synchronise with the default stream. */
  public static CudaStream create(Gpu gpu) {
    CUstream handle = new CUstream();
    gpu.run("cuStreamCreate", () -> cuStreamCreate(handle, CU_STREAM_NON_BLOCKING));
    return new CudaStream(gpu, handle);
  }

  /** Wraps one of the caller's streams, which ccl must not destroy. */
  static CudaStream borrow(Gpu gpu, long address) {
    if (address == PER_THREAD_DEFAULT) {
      throw new IllegalArgumentException(
          "the per-thread default stream is another stream on ccl's threads: pass one that you"
              + " made");
    }
    CUstream handle = Handles.setAddress(new CUstream(), address);
    CUcontext context = new CUcontext();
    gpu.run("cuStreamGetCtx", () -> cuStreamGetCtx(handle, context));
    if (Handles.address(context) != gpu.context()) {
      throw new IllegalArgumentException(
          "the stream is not in the primary context of this rank's card, " + gpu.ordinal());
    }
    return new CudaStream(gpu, handle);
  }

  /** Returns the {@code cudaStream_t}. */
  public long address() {
    return Handles.address(handle);
  }

  /** Returns whether all its work is complete, or throws if some failed. */
  public boolean isIdle() {
    int result = gpu.call(query);
    if (result == CUDA_ERROR_NOT_READY) {
      return false;
    }
    gpu.check("cuStreamQuery", result);
    return true;
  }

  /** Makes this stream wait for all the work that is now on another. */
  public void follow(CudaStream other) {
    CUevent event = new CUevent();
    gpu.run("cuEventCreate", () -> cuEventCreate(event, CU_EVENT_DISABLE_TIMING));
    try {
      gpu.run("cuEventRecord", () -> cuEventRecord(event, other.handle));
      gpu.run("cuStreamWaitEvent", () -> cuStreamWaitEvent(handle, event, 0));
    } finally {
      gpu.release("cuEventDestroy", () -> cuEventDestroy(event));
    }
  }

  /** Destroys a stream from {@link #create}. */
  public void destroy() {
    gpu.release("cuStreamDestroy", () -> cuStreamDestroy(handle));
  }

  /** Waits for the stream with no timeout. Never use it for work that depends on a peer. */
  void synchronize() {
    gpu.run("cuStreamSynchronize", synchronize);
  }

  boolean isCapturing() {
    int[] status = new int[1];
    gpu.run("cuStreamIsCapturing", () -> cuStreamIsCapturing(handle, status));
    return status[0] != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  CUstream handle() {
    return handle;
  }
}
