package io.ccl.backend.nccl;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;

/**
 * Shares memory and streams with other CUDA code. Get it with {@code
 * world.extension(CudaInterop.class)}, on the backends {@code cuda} and {@code nccl}. It serves all
 * of a rank's communicators, from any thread, until the last of them closes.
 *
 * <p>ccl works in the GPU's primary context, as the CUDA runtime and the usual frameworks do, and
 * leaves each thread's current context as it found it. Its own streams do not wait for yours:
 * finish your work on a buffer before a call, or make the call through {@link #onStream}.
 *
 * <p>Only ccl implements it, and later releases may add methods.
 */
public interface CudaInterop {
  /** Returns the ordinal of this rank's GPU. */
  int device();

  /**
   * Returns a buffer over the caller's device memory, without copying. The caller keeps the memory
   * allocated while calls use it; closing the buffer does not free it.
   *
   * @param pointer a {@code CUdeviceptr}, aligned for the type
   * @throws IllegalArgumentException unless the elements lie within one allocation on this rank's
   *     GPU
   */
  <T> DeviceBuffer<T> wrap(DataType<T> type, long pointer, long count);

  /**
   * Returns the {@code CUdeviceptr} of a buffer's first element, valid until the buffer is closed.
   * Finish your own work on it before closing it, since its memory is reused at once.
   *
   * @throws IllegalArgumentException unless the buffer is in this rank's device memory
   * @throws IllegalStateException if it is closed
   */
  long pointer(DeviceBuffer<?> buffer);

  /**
   * Returns a view of one of this rank's communicators whose collectives are ordered on the
   * caller's stream. The stream must exist for as long as the result is used.
   *
   * @param stream a {@code CUstream} or {@code cudaStream_t}, or 0 for the legacy default stream.
   *     CUDA cannot check a handle, so a value that is not a stream may crash the JVM
   * @throws IllegalArgumentException for a stream of another context, or the per-thread default
   */
  StreamCommunicator onStream(Communicator communicator, long stream);
}
