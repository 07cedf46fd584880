package io.ccl.backend.nccl.collectives;

import io.ccl.backend.nccl.cuda.CudaEvent;
import io.ccl.backend.nccl.cuda.PeerWaits;
import io.ccl.backend.nccl.cuda.StreamOrder;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A communicator's unfinished operations on the caller's streams, oldest first. Only the newest can
 * still be being issued; each of the others has an event behind it. The caller holds a lock.
 */
final class StreamLaunches {
  private static final class Launch {
    final StreamOrder order;
    @Nullable CudaEvent end;

    Launch(StreamOrder order) {
      this.order = order;
    }
  }

  private final NcclComm communicator;
  private final Deque<Launch> launches = new ArrayDeque<>();
  private @Nullable NcclOperation issuing;

  StreamLaunches(NcclComm communicator) {
    this.communicator = communicator;
  }

  /** Issues the first piece of an operation. The one before it must be on its stream. */
  void launch(NcclOperation operation, StreamOrder order) {
    launches.add(new Launch(order));
    PeerWaits.begin();
    issuing = operation;
    operation.launch(order.stream().address());
  }

  /** Goes on issuing, and returns whether all is on its stream. It throws if NCCL has failed. */
  boolean advance() {
    NcclOperation operation = issuing;
    if (communicator.isReady() && operation != null) {
      if (operation.hasMore()) {
        operation.launch(launches.getLast().order.stream().address());
      } else {
        endIssuing();
        launches.getLast().order.markEnqueued();
      }
    }
    return issuing == null;
  }

  /** Forgets the oldest operation if it is complete, and returns whether it was. */
  boolean removeOldestIfComplete() {
    CudaEvent end = launches.getFirst().end;
    if (end == null || !end.isComplete()) {
      return false;
    }
    launches.removeFirst();
    PeerWaits.end();
    end.destroy();
    return true;
  }

  /** Returns whether all kernels have ended, once the communicator has been aborted. */
  boolean haveStopped() {
    endIssuing();
    while (!launches.isEmpty() && removeOldestIfComplete()) {}
    return launches.isEmpty();
  }

  /** Forgets all operations, because the card has failed or its context is gone. */
  void abandon(boolean contextExists) {
    for (Launch launch = launches.poll(); launch != null; launch = launches.poll()) {
      PeerWaits.end();
      if (contextExists && launch.end != null) {
        launch.end.destroy();
      }
    }
  }

  private void endIssuing() {
    NcclOperation operation = issuing;
    if (operation != null) {
      issuing = null;
      operation.release();
      launches.getLast().end = launches.getLast().order.stream().record();
    }
  }
}
