package io.ccl.backend.nccl.cuda;

import io.ccl.AsyncCommunicator;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.StreamCommunicator;
import io.ccl.spi.DeviceBuffers;
import io.ccl.spi.OrderedMessages;
import io.ccl.spi.RankBackend;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Implements each call as an ordinary non-blocking call, on views of the buffers that carry a
 * {@link StreamOrder}.
 */
final class StreamCalls implements StreamCommunicator {
  private final RankBackend rank;
  private final AsyncCommunicator calls;
  private final OrderedMessages messages;
  private final CudaStream stream;
  private final boolean queued;

  StreamCalls(RankBackend rank, Communicator communicator, CudaStream stream, boolean queued) {
    this.rank = rank;
    this.calls = communicator.async();
    this.messages = communicator.extension(OrderedMessages.class).orElseThrow();
    this.queued = queued;
    this.stream = stream;
  }

  static CudaMemory memoryOf(RankBackend rank, DeviceBuffer<?> buffer) {
    if (DeviceBuffers.memory(buffer) instanceof CudaMemory memory
        && rank.device(buffer.type()).accepts(memory)) {
      return memory;
    }
    throw new IllegalArgumentException(
        buffer + " is not in this rank's device memory: use allocate or CudaInterop.wrap");
  }

  @Override
  public <T> Request allReduce(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return enqueue(views -> calls.allReduce(views.of(in), views.of(out), op));
  }

  @Override
  public <T> Request broadcast(DeviceBuffer<T> data, int root) {
    return enqueue(views -> calls.broadcast(views.of(data), root));
  }

  @Override
  public <T> Request reduce(
      DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, ReduceOp op, int root) {
    return enqueue(views -> calls.reduce(views.of(in), views.ofOptional(out), op, root));
  }

  @Override
  public <T> Request allGather(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    return enqueue(views -> calls.allGather(views.of(in), views.of(out)));
  }

  @Override
  public <T> Request reduceScatter(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    return enqueue(views -> calls.reduceScatter(views.of(in), views.of(out), op));
  }

  @Override
  public <T> Request allToAll(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    return enqueue(views -> calls.allToAll(views.of(in), views.of(out)));
  }

  @Override
  public <T> Request gather(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, int root) {
    return enqueue(views -> calls.gather(views.of(in), views.ofOptional(out), root));
  }

  @Override
  public <T> Request scatter(@Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, int root) {
    return enqueue(views -> calls.scatter(views.ofOptional(in), views.of(out), root));
  }

  @Override
  public Request send(DeviceBuffer<?> data, int destination) {
    return enqueue(true, views -> messages.start(views.of(data), destination, null, 0));
  }

  @Override
  public Request receive(DeviceBuffer<?> data, int source) {
    return enqueue(true, views -> messages.start(null, 0, views.of(data), source));
  }

  @Override
  public Request sendReceive(
      DeviceBuffer<?> sent, int destination, DeviceBuffer<?> received, int source) {
    return enqueue(
        true, views -> messages.start(views.of(sent), destination, views.of(received), source));
  }

  private Request enqueue(Function<Views, Request> call) {
    return enqueue(false, call);
  }

  private Request enqueue(boolean isMessage, Function<Views, Request> call) {
    if (stream.isCapturing()) {
      throw new IllegalStateException(
          "the stream is capturing a CUDA graph, which ccl's calls cannot be part of");
    }
    Views views = new Views(new StreamOrder(stream, queued, isMessage));
    Request request;
    try {
      request = call.apply(views);
    } catch (RuntimeException e) {
      views.release();
      throw e;
    }
    var _ = request.toFuture().whenComplete((_, _) -> views.release());
    try {
      views.order.awaitEnqueued();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      request.await(); // Aborts, as any interrupted call does.
    }
    if (request.isDone()) {
      request.await(); // Throws if the call failed before it reached the stream.
    }
    return request;
  }

  /** The views of one call. They keep the memory allocated even if its buffer closes first. */
  private final class Views {
    final StreamOrder order;
    private final List<CudaMemory> held = new ArrayList<>(2);

    Views(StreamOrder order) {
      this.order = order;
    }

    <T> DeviceBuffer<T> of(DeviceBuffer<T> buffer) {
      long bytes = buffer.count() * buffer.type().byteSize();
      CudaMemory view =
          memoryOf(rank, buffer).orderedView(DeviceBuffers.offset(buffer), bytes, order);
      held.add(view);
      return DeviceBuffers.wrap(rank.device(buffer.type()), view, buffer.count());
    }

    <T> @Nullable DeviceBuffer<T> ofOptional(@Nullable DeviceBuffer<T> buffer) {
      return buffer == null ? null : of(buffer);
    }

    void release() {
      order.markEnqueued();
      held.forEach(CudaMemory::release);
    }
  }
}
