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
 * leaves each thread's current context as it found it. Memory and streams of another context on the
 * same GPU work too, through copies and waits on the host. ccl's own streams do not wait for yours:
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
   *     GPU, and are all mapped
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
   * Returns a view of one of this rank's communicators whose calls are ordered on the caller's
   * stream. The stream must exist for as long as the result is used.
   *
   * <p>A call is enqueued only after the communicator's earlier calls have ended, and after the
   * check that all ranks are making the same call.
   *
   * @param stream a {@code CUstream} or {@code cudaStream_t}, or 0 for the legacy default stream of
   *     the current context. CUDA cannot check a handle, so a value that is not a stream may crash
   *     the JVM
   * @throws IllegalArgumentException for a stream of another GPU, or the per-thread default
   */
  StreamCommunicator onStream(Communicator communicator, long stream);

  /**
   * As {@link #onStream}, but a call that NCCL runs is enqueued at once. It waits neither for
   * earlier calls nor for other ranks, except while NCCL connects to a peer for the first time.
   * Pending calls of such views may share buffers, since streams order them.
   *
   * <p>The ranks' calls are compared while the GPU works. A mismatch fails the request, but by then
   * NCCL may have run with it, which can also fault the GPU.
   *
   * <p>While one of the communicator's ordinary non-blocking collectives is pending, a call waits
   * for it, as with {@code onStream}.
   */
  StreamCommunicator queueOnStream(Communicator communicator, long stream);
}
