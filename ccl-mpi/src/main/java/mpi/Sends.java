package mpi;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MessageSelector;
import java.lang.foreign.MemorySegment;

/**
 * Sends messages. Each travels as bytes, so that it can be received as another type.
 *
 * <p>ccl refuses, before it sends anything, a buffer that a pending call is writing. Other MPI
 * libraries do not check, and programs rely on that, so a refused call is made again on a copy.
 */
final class Sends {
  /** MPI's ready mode may be, and here is, the standard one. */
  enum Mode {
    STANDARD,
    SYNCHRONOUS,
    BUFFERED
  }

  private Sends() {}

  static void send(Context context, Region data, int destination, int tag, Mode mode) {
    try {
      if (destination == MPI.PROC_NULL) {
        return;
      }
      Checks.index(destination, context.size, "the destination", MPI.ERR_RANK);
      long cclTag = Tags.ofSend(tag, data);
      if (mode == Mode.BUFFERED) {
        DeviceBuffer<Byte> copy = copy(data);
        Detached.sendBuffered(copy.count(), () -> post(context, copy, destination, cclTag, mode));
      } else if (!canSendInPlace(data)) {
        run(context, copy(data), destination, cclTag, mode);
      } else {
        try {
          run(context, data.view(DataType.INT8), destination, cclTag, mode);
        } catch (IllegalArgumentException | IllegalStateException refused) {
          run(context, copy(data), destination, cclTag, mode);
        }
      }
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  static Operation start(Context context, Region data, int destination, int tag, Mode mode) {
    if (destination == MPI.PROC_NULL || mode == Mode.BUFFERED) {
      send(context, data, destination, tag, mode);
      return Operation.done(context, Status.empty());
    }
    try {
      Checks.index(destination, context.size, "the destination", MPI.ERR_RANK);
      return startTagged(context, data, destination, Tags.ofSend(tag, data), mode);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Starts a send whose destination is valid, with one of ccl's tags. */
  static Operation startTagged(
      Context context, Region data, int destination, long cclTag, Mode mode) {
    if (!canSendInPlace(data)) {
      return post(context, copy(data), destination, cclTag, mode);
    }
    try {
      DeviceBuffer<Byte> own = data.view(DataType.INT8);
      return PendingSends.track(context, request(context, own, destination, cclTag, mode), own);
    } catch (IllegalArgumentException | IllegalStateException refused) {
      return post(context, copy(data), destination, cclTag, mode);
    }
  }

  /** Sends and receives at once. The two regions may be the same. */
  @SuppressWarnings("ReferenceEquality")
  static Status exchange(
      Context context,
      Region data,
      int destination,
      int sendTag,
      Region room,
      int source,
      int receiveTag) {
    MessageSelector selector = Receives.selector(context, room, source, receiveTag);
    Region sent = data == room && canSendInPlace(data) ? snapshot(data) : data;
    Operation send = start(context, sent, destination, sendTag, Mode.STANDARD);
    Status status;
    try {
      status = Receives.receive(context, room, selector);
    } catch (MPIException e) {
      if (!(e.getCause() instanceof CclException)) {
        send.await();
      }
      throw e;
    }
    send.await();
    return status;
  }

  private static Region snapshot(Region data) {
    long[] words = new long[Checks.toInt((data.bytes() + 7) / 8, "the number of words to copy")];
    data.packInto(MemorySegment.ofArray(words));
    return Region.of(words, 0, data.bytes(), MPI.BYTE);
  }

  private static boolean canSendInPlace(Region data) {
    return data.isDirect() && !data.layout().holdsObjects();
  }

  private static DeviceBuffer<Byte> copy(Region data) {
    return data.layout().holdsObjects()
        ? DeviceBuffer.wrap(Serialization.write(data.objects()))
        : DeviceBuffer.wrap(DataType.INT8, data.pack());
  }

  private static void run(
      Context context, DeviceBuffer<Byte> bytes, int destination, long cclTag, Mode mode) {
    if (mode == Mode.SYNCHRONOUS) {
      context.messages.sendSynchronous(bytes, destination, cclTag);
    } else {
      context.ccl.send(bytes, destination, cclTag);
    }
  }

  private static Operation post(
      Context context, DeviceBuffer<Byte> bytes, int destination, long cclTag, Mode mode) {
    return Operation.of(context, request(context, bytes, destination, cclTag, mode));
  }

  private static io.ccl.Request request(
      Context context, DeviceBuffer<Byte> bytes, int destination, long cclTag, Mode mode) {
    return mode == Mode.SYNCHRONOUS
        ? context.messages.async().sendSynchronous(bytes, destination, cclTag)
        : context.ccl.async().send(bytes, destination, cclTag);
  }
}
