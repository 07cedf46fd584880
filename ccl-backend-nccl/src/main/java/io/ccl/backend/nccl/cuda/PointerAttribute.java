package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUresult.CUDA_SUCCESS;
import static jcuda.driver.JCudaDriver.cuPointerGetAttribute;

import io.ccl.CclException;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;

/** A reusable {@code cuPointerGetAttribute} query of one attribute of one address. */
final class PointerAttribute {
  /** What {@link #read} returns for an address that the driver does not know. */
  static final long UNKNOWN = -1;

  // From CUpointer_attribute, of which JCuda lacks some.
  static final int CONTEXT = 1;
  static final int MEMORY_TYPE = 2;
  static final int BUFFER_ID = 7;
  static final int DEVICE_ORDINAL = 9;
  static final int RANGE_START_ADDR = 11;
  static final int RANGE_SIZE = 12;
  static final int MAPPING_SIZE = 18;
  static final int MAPPING_BASE_ADDR = 19;

  private final Gpu gpu;
  // Threads that race here all write the same value. A 32-bit value fills the low half.
  private final long[] answer = new long[1];
  private final IntSupplier query;

  PointerAttribute(Gpu gpu, int attribute, long address) {
    this.gpu = gpu;
    Pointer target = Pointer.to(answer);
    CUdeviceptr pointer = Handles.setAddress(new CUdeviceptr(), address);
    this.query = () -> cuPointerGetAttribute(target, attribute, pointer);
  }

  long read() {
    try {
      return !gpu.isClosed() && gpu.call(query) == CUDA_SUCCESS ? answer[0] : UNKNOWN;
    } catch (CclException contextIsGone) {
      return UNKNOWN;
    }
  }
}
