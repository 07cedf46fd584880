package io.ccl.backend.nccl;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import org.jspecify.annotations.Nullable;

/**
 * A communicator's calls, ordered on one of the caller's CUDA streams. Each call sees the results
 * of work enqueued on the stream before it, and work enqueued after it returns sees its result.
 *
 * <p>A call that NCCL runs returns once it is enqueued. {@link CudaInterop#onStream} and {@link
 * CudaInterop#queueOnStream} say what it waits for before that. Any other call returns when it is
 * complete. The request completes when the GPU has finished, under the usual timeout. If it fails,
 * the stream's later work still runs, on unspecified data: check the request before trusting that
 * data.
 *
 * <p>The collectives count as calls on the communicator, and match the ordinary calls on other
 * ranks. Buffers must be in this rank's device memory, and the stream must not be capturing a
 * graph.
 *
 * <p>Only ccl implements it, and later releases may add methods.
 */
public interface StreamCommunicator {
  /** As {@link Communicator#allReduce(DeviceBuffer, ReduceOp)}. */
  default <T> Request allReduce(DeviceBuffer<T> data, ReduceOp op) {
    return allReduce(data, data, op);
  }

  /** As {@link Communicator#allReduce(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  <T> Request allReduce(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op);

  /** As {@link Communicator#broadcast(DeviceBuffer, int)}. */
  <T> Request broadcast(DeviceBuffer<T> data, int root);

  /** As {@link Communicator#reduce(DeviceBuffer, DeviceBuffer, ReduceOp, int)}. */
  <T> Request reduce(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, ReduceOp op, int root);

  /** As {@link Communicator#allGather(DeviceBuffer, DeviceBuffer)}. */
  <T> Request allGather(DeviceBuffer<T> in, DeviceBuffer<T> out);

  /** As {@link Communicator#reduceScatter(DeviceBuffer, DeviceBuffer, ReduceOp)}. */
  <T> Request reduceScatter(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op);

  /** As {@link Communicator#allToAll(DeviceBuffer, DeviceBuffer)}. */
  <T> Request allToAll(DeviceBuffer<T> in, DeviceBuffer<T> out);

  /** As {@link Communicator#gather(DeviceBuffer, DeviceBuffer, int)}. */
  <T> Request gather(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, int root);

  /** As {@link Communicator#scatter(DeviceBuffer, DeviceBuffer, int)}. */
  <T> Request scatter(@Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, int root);

  /**
   * Sends to a rank's {@link #receive} or {@link #sendReceive}. As in NCCL, these messages have no
   * tags, match only each other, and keep their place among the communicator's collectives. Both
   * ends must have the same type and length. A send ends only once its receive has started, so two
   * ranks that send to each other must use {@code sendReceive}.
   */
  Request send(DeviceBuffer<?> data, int destination);

  /** Receives from a rank's {@link #send} or {@link #sendReceive}. */
  Request receive(DeviceBuffer<?> data, int source);

  /** Does a {@link #send} and a {@link #receive} at once. The buffers must not overlap. */
  Request sendReceive(DeviceBuffer<?> sent, int destination, DeviceBuffer<?> received, int source);
}
