package io.ccl.spi;

import io.ccl.DeviceBuffer;
import io.ccl.Request;
import org.jspecify.annotations.Nullable;

/**
 * Messages that keep their place among a communicator's collectives, as NCCL's sends and receives
 * do. A backend builds its stream-ordered messages on them. Every communicator gives one, from
 * {@link io.ccl.Communicator#extension}.
 *
 * <p>They have no tags, and match only each other, in order. A send ends only once its receive has
 * started. If the two differ in type or length, the communicator fails with a {@link
 * io.ccl.MismatchException}.
 *
 * <p>Only ccl implements it, and later releases may add methods.
 */
public interface OrderedMessages {
  /**
   * Queues a send, a receive, or both at once. The rank that goes with a null buffer is ignored.
   *
   * @throws IllegalArgumentException if both buffers are null, or they overlap
   */
  Request start(
      @Nullable DeviceBuffer<?> sent,
      int destination,
      @Nullable DeviceBuffer<?> received,
      int source);
}
