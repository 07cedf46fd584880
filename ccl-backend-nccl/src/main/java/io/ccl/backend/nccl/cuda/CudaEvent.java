package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUevent_flags.CU_EVENT_DISABLE_TIMING;
import static jcuda.driver.CUresult.CUDA_ERROR_NOT_READY;
import static jcuda.driver.JCudaDriver.cuEventCreate;
import static jcuda.driver.JCudaDriver.cuEventDestroy;
import static jcuda.driver.JCudaDriver.cuEventQuery;
import static jcuda.driver.JCudaDriver.cuEventRecord;

import java.util.function.IntSupplier;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;

/** A point on a stream of the primary context. */
public final class CudaEvent {
  private final Gpu gpu;
  private final CUevent handle = new CUevent();
  private final IntSupplier query;

  CudaEvent(Gpu gpu, CUstream stream) {
    this.gpu = gpu;
    this.query = () -> cuEventQuery(handle);
    gpu.run("cuEventCreate", () -> cuEventCreate(handle, CU_EVENT_DISABLE_TIMING));
    try {
      gpu.run("cuEventRecord", () -> cuEventRecord(handle, stream));
    } catch (RuntimeException e) {
      destroy();
      throw e;
    }
  }

  /** Returns whether the work before it is complete, or throws if some failed. */
  public boolean isComplete() {
    int result = gpu.call(query);
    if (result == CUDA_ERROR_NOT_READY) {
      return false;
    }
    gpu.check("cuEventQuery", result);
    return true;
  }

  /** Frees it. */
  public void destroy() {
    gpu.release("cuEventDestroy", () -> cuEventDestroy(handle));
  }
}
