package mpi;

import io.ccl.MessageSelector;
import java.nio.Buffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The point-to-point calls of {@link Comm}. */
abstract class MessageMethods extends CommHandle {
  MessageMethods(@Nullable Context context) {
    super(context);
  }

  /**
   * Sends a message, and returns when the buffer may be reused. A message of over 64 KiB waits for
   * its receive.
   */
  public void send(@Nullable Object buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Starts {@link #send}. */
  public Request iSend(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /**
   * Returns an inactive request, each start of which is an {@link #iSend(Buffer, int, Datatype,
   * int, int)}.
   */
  public Prequest sendInit(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Sends a copy of a message without waiting for its receive. See {@link MPI#attachBuffer}. */
  public void bSend(@Nullable Object buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, 0, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /** Starts {@link #bSend}. */
  public Request ibSend(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, 0, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /**
   * Returns an inactive request, each start of which is an {@link #ibSend(Buffer, int, Datatype,
   * int, int)}.
   */
  public Prequest bSendInit(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, 0, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /** Sends a message, and returns only once a receive has matched it. */
  public void sSend(@Nullable Object buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, 0, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /** Starts {@link #sSend}. */
  public Request isSend(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, 0, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /**
   * Returns an inactive request, each start of which is an {@link #isSend(Buffer, int, Datatype,
   * int, int)}.
   */
  public Prequest sSendInit(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, 0, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /** Sends in ready mode, which here is the same as {@link #send}. */
  public void rSend(@Nullable Object buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Starts {@link #rSend}. */
  public Request irSend(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /**
   * Returns an inactive request, each start of which is an {@link #irSend(Buffer, int, Datatype,
   * int, int)}.
   */
  public Prequest rSendInit(@Nullable Buffer buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Starts {@link #send} from an array. */
  public Request iSend(@Nullable Object buf, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, 0, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /**
   * Receives a message of at most {@code count} items.
   *
   * @param source a rank, {@link MPI#ANY_SOURCE} or {@link MPI#PROC_NULL}
   * @param tag 0 or more, or {@link MPI#ANY_TAG}
   * @throws MPIException of class {@link MPI#ERR_TRUNCATE} if the message is longer; the buffer
   *     then holds its start, and the communicator stays usable
   */
  public Status recv(@Nullable Object buf, int count, Datatype type, int source, int tag)
      throws MPIException {
    return receive(region(buf, 0, count, type), source, tag);
  }

  /** Starts {@link #recv}. */
  public Request iRecv(@Nullable Buffer buf, int count, Datatype type, int source, int tag)
      throws MPIException {
    return startReceive(region(buf, 0, count, type), source, tag);
  }

  /** Starts {@link #recv} into an array. */
  public Request iRecv(@Nullable Object buf, int count, Datatype type, int source, int tag)
      throws MPIException {
    return startReceive(region(buf, 0, count, type), source, tag);
  }

  /**
   * Returns an inactive request, each start of which is an {@link #iRecv(Buffer, int, Datatype,
   * int, int)}.
   */
  public Prequest recvInit(@Nullable Buffer buf, int count, Datatype type, int source, int tag)
      throws MPIException {
    return persistentReceive(region(buf, 0, count, type), source, tag);
  }

  /** Sends and receives at once, so that ranks can swap long messages without deadlock. */
  public Status sendRecv(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      int dest,
      int sendtag,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype,
      int source,
      int recvtag)
      throws MPIException {
    Region data = region(sendbuf, 0, sendcount, sendtype);
    Region room = region(recvbuf, 0, recvcount, recvtype);
    return Sends.exchange(context(), data, dest, sendtag, room, source, recvtag);
  }

  /** Sends a buffer's items, and replaces them by the message received. */
  public Status sendRecvReplace(
      @Nullable Object buf,
      int count,
      Datatype type,
      int dest,
      int sendtag,
      int source,
      int recvtag)
      throws MPIException {
    Region data = region(buf, 0, count, type);
    return Sends.exchange(context(), data, dest, sendtag, data, source, recvtag);
  }

  /** Waits for a message that {@link #recv} would match, and describes it without receiving it. */
  public Status probe(int source, int tag) throws MPIException {
    return Objects.requireNonNull(Receives.probe(context(), source, tag, true));
  }

  /** As {@link #probe}, but returns null at once if there is no such message. */
  public @Nullable Status iProbe(int source, int tag) throws MPIException {
    return Receives.probe(context(), source, tag, false);
  }

  /** Packs items into bytes from {@code position} on, and returns the position after them. */
  public int pack(@Nullable Object inbuf, int incount, Datatype type, byte[] outbuf, int position)
      throws MPIException {
    return packRegion(region(inbuf, 0, incount, type), outbuf, position);
  }

  /** Unpacks items from the bytes at {@code position}, and returns the position after them. */
  public int unpack(
      byte[] inbuf, int position, @Nullable Object outbuf, int outcount, Datatype type)
      throws MPIException {
    return unpackRegion(inbuf, position, region(outbuf, 0, outcount, type));
  }

  /** Returns the number of bytes that {@link #pack} writes for that many items. */
  public int packSize(int incount, Datatype type) throws MPIException {
    return context().guard(() -> Packing.size(incount, type));
  }

  int packRegion(Region data, Object packed, int position) {
    return context().guard(() -> Packing.pack(data, packed, position));
  }

  int unpackRegion(Object packed, int position, Region room) {
    return context().guard(() -> Packing.unpack(packed, position, room));
  }

  Status receive(Region room, int source, int tag) {
    Context context = context();
    return Receives.receive(context, room, Receives.selector(context, room, source, tag));
  }

  Request startSend(Region data, int dest, int tag, Sends.Mode mode) {
    return new Request(Sends.start(context(), data, dest, tag, mode));
  }

  Request startReceive(Region room, int source, int tag) {
    Context context = context();
    return new Request(
        Receives.start(context, room, Receives.selector(context, room, source, tag)));
  }

  Prequest persistentSend(Region data, int dest, int tag, Sends.Mode mode) {
    Context context = context();
    return new Prequest(context, () -> Sends.start(context, data, dest, tag, mode));
  }

  Prequest persistentReceive(Region room, int source, int tag) {
    Context context = context();
    MessageSelector selector = Receives.selector(context, room, source, tag);
    return new Prequest(context, () -> Receives.start(context, room, selector));
  }
}
