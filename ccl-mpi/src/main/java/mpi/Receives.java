package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MessageSelector;
import io.ccl.Received;
import io.ccl.ValueRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Receives messages. A null selector stands for {@code MPI.PROC_NULL}.
 *
 * <p>A message arrives in temporary memory if the buffer is not contiguous, or if ccl refuses the
 * buffer because a pending call is using it.
 */
final class Receives {
  private Receives() {}

  static @Nullable MessageSelector selector(Context context, Region room, int source, int tag) {
    return selector(context, source, tag, room.layout().holdsObjects());
  }

  static @Nullable MessageSelector selector(Context context, int source, int tag, boolean objects) {
    try {
      return source == MPI.PROC_NULL ? null : Tags.selector(context, source, tag, objects);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  static Status receive(Context context, Region room, @Nullable MessageSelector selector) {
    if (selector == null) {
      return Status.fromNoProcess();
    }
    try {
      Status status;
      if (room.layout().holdsObjects()) {
        status = storeObjects(room, context.messages.receiveVariable(DataType.INT8, selector));
      } else if (!room.isDirect()) {
        status = receiveCopy(context, room, selector);
      } else {
        try {
          status =
              check(room, context.messages.receiveTruncating(room.view(DataType.INT8), selector));
        } catch (IllegalArgumentException | IllegalStateException refused) {
          status = receiveCopy(context, room, selector);
        }
      }
      Detached.concludeFreed();
      return status;
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  static Operation start(Context context, Region room, @Nullable MessageSelector selector) {
    if (selector == null) {
      return Operation.done(context, Status.fromNoProcess());
    }
    try {
      if (room.layout().holdsObjects()) {
        ValueRequest<io.ccl.Message<Byte>> request =
            context.messages.async().receiveVariable(DataType.INT8, selector);
        return new Operation(context, List.of(request), () -> storeObjects(room, request.result()));
      }
      if (!room.isDirect()) {
        return startCopy(context, room, selector);
      }
      try {
        ValueRequest<Received> request =
            context.messages.async().receiveTruncating(room.view(DataType.INT8), selector);
        return new Operation(context, List.of(request), () -> check(room, request.result()));
      } catch (IllegalArgumentException | IllegalStateException refused) {
        return startCopy(context, room, selector);
      }
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Returns null if it is not to wait and no message matches. */
  static @Nullable Status probe(Context context, int source, int tag, boolean wait) {
    MessageSelector selector = selector(context, source, tag, true);
    if (selector == null) {
      return Status.fromNoProcess();
    }
    try {
      Received found =
          wait
              ? context.messages.probe(selector)
              : context.messages.tryProbe(selector).orElse(null);
      return found == null ? null : Tags.status(found);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  private static Status receiveCopy(Context context, Region room, MessageSelector selector) {
    room.checkWritable();
    DeviceBuffer<Byte> copy = DeviceBuffer.wrap(DataType.INT8, Memory.temporary(room.bytes()));
    return unpack(room, copy, context.messages.receiveTruncating(copy, selector));
  }

  private static Operation startCopy(Context context, Region room, MessageSelector selector) {
    room.checkWritable();
    DeviceBuffer<Byte> copy = DeviceBuffer.wrap(DataType.INT8, Memory.temporary(room.bytes()));
    ValueRequest<Received> request = context.messages.async().receiveTruncating(copy, selector);
    return new Operation(context, List.of(request), () -> unpack(room, copy, request.result()));
  }

  private static Status unpack(Region room, DeviceBuffer<Byte> copy, Received message) {
    PendingSends.awaitReadersOf(room);
    room.unpack(copy.asSegment().asSlice(0, Math.min(copy.count(), message.count())));
    return check(room, message);
  }

  private static Status storeObjects(Region room, io.ccl.Message<Byte> message) {
    try (message) {
      if (Tags.holdsObjects(message.tag())) {
        room.store(Serialization.read(message.data()));
      }
      return check(room, message);
    }
  }

  /** Returns the status of a message that has been received, unless it did not suit the buffer. */
  private static Status check(Region room, Received message) {
    Status status = Tags.status(message);
    boolean objects = Tags.holdsObjects(message.tag());
    if (objects != room.layout().holdsObjects() && status.length > 0) {
      throw new MPIException(
          MPI.ERR_TYPE,
          describe(status, objects) + ", but MPI.OBJECT must be the type of both ends or neither");
    }
    if (status.length > room.bytes()) {
      throw new MPIException(
          MPI.ERR_TRUNCATE,
          describe(status, objects)
              + ", but the receive has room for "
              + room.bytes()
              + ", so the rest is lost: pass a larger count, or probe for the length first");
    }
    status.count = status.length == 0 ? 0 : (int) (status.length / room.layout().size);
    return status;
  }

  private static String describe(Status status, boolean objects) {
    return "the message from rank "
        + status.source
        + " with tag "
        + status.tag
        + " has "
        + status.length
        + (objects ? " objects" : " bytes");
  }
}
