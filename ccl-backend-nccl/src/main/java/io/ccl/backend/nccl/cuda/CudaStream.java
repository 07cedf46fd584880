package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUresult.CUDA_ERROR_NOT_READY;
import static jcuda.driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_NONE;
import static jcuda.driver.CUstream_flags.CU_STREAM_NON_BLOCKING;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamDestroy;
import static jcuda.driver.JCudaDriver.cuStreamGetCtx;
import static jcuda.driver.JCudaDriver.cuStreamIsCapturing;
import static jcuda.driver.JCudaDriver.cuStreamQuery;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;

import java.util.function.IntSupplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUstream;
import org.jspecify.annotations.Nullable;

/** A stream of ccl's or of the caller's. */
public final class CudaStream {
  private static final long PER_THREAD_DEFAULT = 2;

  private final Gpu gpu;
  private final CUstream handle;

  /** Null if it is in the GPU's primary context. */
  private final @Nullable CUcontext foreignContext;

  private final IntSupplier query;
  private final IntSupplier synchronize;

  private CudaStream(Gpu gpu, CUstream handle, @Nullable CUcontext foreignContext) {
    this.foreignContext = foreignContext;
    this.gpu = gpu;
    this.handle = handle;
    this.query = () -> cuStreamQuery(handle);
    this.synchronize = () -> cuStreamSynchronize(handle);
  }

  /** Creates a stream that does not synchronise with the default stream. */
  public static CudaStream create(Gpu gpu) {
    CUstream handle = new CUstream();
    gpu.run("cuStreamCreate", () -> cuStreamCreate(handle, CU_STREAM_NON_BLOCKING));
    return new CudaStream(gpu, handle, null);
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
    // A default stream is that of the caller's current context, unless that is on another card.
    CUcontext current = gpu.currentContext();
    if (gpu.ordinalOf(current) == gpu.ordinal()) {
      gpu.runIn(current, "cuStreamGetCtx", () -> cuStreamGetCtx(handle, context));
    } else {
      gpu.run("cuStreamGetCtx", () -> cuStreamGetCtx(handle, context));
    }
    int ordinal = gpu.ordinalOf(context);
    if (ordinal != gpu.ordinal()) {
      throw new IllegalArgumentException(
          "the stream is on card %d, but this rank's is %d: set CCL_CUDA_DEVICE"
              .formatted(ordinal, gpu.ordinal()));
    }
    return new CudaStream(gpu, handle, Handles.address(context) == gpu.context() ? null : context);
  }

  /** Returns whether it is in the primary context, the only one in which NCCL works. */
  public boolean isPrimary() {
    return foreignContext == null;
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

  /** Returns an event that completes with the work that is now on this stream. */
  public CudaEvent record() {
    return new CudaEvent(gpu, handle);
  }

  /** Destroys a stream from {@link #create}. */
  public void destroy() {
    gpu.release("cuStreamDestroy", () -> cuStreamDestroy(handle));
  }

  /** Waits for the stream with no timeout. Never use it for work that depends on a peer. */
  void synchronize() {
    run("cuStreamSynchronize", synchronize);
  }

  boolean isCapturing() {
    int[] status = new int[1];
    run("cuStreamIsCapturing", () -> cuStreamIsCapturing(handle, status));
    return status[0] != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  CUstream handle() {
    return handle;
  }

  private void run(String function, IntSupplier call) {
    if (foreignContext == null) {
      gpu.run(function, call);
    } else {
      gpu.runIn(foreignContext, function, call);
    }
  }
}
