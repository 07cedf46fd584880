package mpi;

import org.jspecify.annotations.Nullable;

/** mpiJava's point-to-point calls on a {@link Comm}. An offset counts elements of the array. */
abstract class MpiJavaMessageMethods extends NeighborMethods {
  MpiJavaMessageMethods(@Nullable Context context) {
    super(context);
  }

  /** mpiJava's form of {@link #send}. */
  public void Send(@Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Starts {@link #Send}. */
  public Request Isend(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** mpiJava's form of {@link #sendInit}. */
  public Prequest Send_init(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** mpiJava's form of {@link #bSend}. */
  public void Bsend(@Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, offset, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /** Starts {@link #Bsend}. */
  public Request Ibsend(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, offset, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /** mpiJava's form of {@link #bSendInit}. */
  public Prequest Bsend_init(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, offset, count, type), dest, tag, Sends.Mode.BUFFERED);
  }

  /** mpiJava's form of {@link #sSend}. */
  public void Ssend(@Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, offset, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /** Starts {@link #Ssend}. */
  public Request Issend(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, offset, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /** mpiJava's form of {@link #sSendInit}. */
  public Prequest Ssend_init(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, offset, count, type), dest, tag, Sends.Mode.SYNCHRONOUS);
  }

  /** mpiJava's form of {@link #rSend}. */
  public void Rsend(@Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    Sends.send(context(), region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** Starts {@link #Rsend}. */
  public Request Irsend(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return startSend(region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** mpiJava's form of {@link #rSendInit}. */
  public Prequest Rsend_init(
      @Nullable Object buf, int offset, int count, Datatype type, int dest, int tag)
      throws MPIException {
    return persistentSend(region(buf, offset, count, type), dest, tag, Sends.Mode.STANDARD);
  }

  /** mpiJava's form of {@link #recv}. */
  public Status Recv(
      @Nullable Object buf, int offset, int count, Datatype type, int source, int tag)
      throws MPIException {
    return receive(region(buf, offset, count, type), source, tag);
  }

  /** mpiJava's form of {@link #iRecv(Buffer, int, Datatype, int, int)}. */
  public Request Irecv(
      @Nullable Object buf, int offset, int count, Datatype type, int source, int tag)
      throws MPIException {
    return startReceive(region(buf, offset, count, type), source, tag);
  }

  /** mpiJava's form of {@link #recvInit}. */
  public Prequest Recv_init(
      @Nullable Object buf, int offset, int count, Datatype type, int source, int tag)
      throws MPIException {
    return persistentReceive(region(buf, offset, count, type), source, tag);
  }

  /** mpiJava's form of {@link #sendRecv}. */
  public Status Sendrecv(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      int dest,
      int sendtag,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype,
      int source,
      int recvtag)
      throws MPIException {
    Region data = region(sendbuf, sendoffset, sendcount, sendtype);
    Region room = region(recvbuf, recvoffset, recvcount, recvtype);
    return Sends.exchange(context(), data, dest, sendtag, room, source, recvtag);
  }

  /** mpiJava's form of {@link #sendRecvReplace}. */
  public Status Sendrecv_replace(
      @Nullable Object buf,
      int offset,
      int count,
      Datatype type,
      int dest,
      int sendtag,
      int source,
      int recvtag)
      throws MPIException {
    Region data = region(buf, offset, count, type);
    return Sends.exchange(context(), data, dest, sendtag, data, source, recvtag);
  }

  /** mpiJava's form of {@link #probe}. */
  public Status Probe(int source, int tag) throws MPIException {
    return probe(source, tag);
  }

  /** mpiJava's form of {@link #iProbe}. */
  public @Nullable Status Iprobe(int source, int tag) throws MPIException {
    return iProbe(source, tag);
  }

  /** mpiJava's form of {@link #pack}. */
  public int Pack(
      @Nullable Object buf, int offset, int count, Datatype type, byte[] outbuf, int position)
      throws MPIException {
    return packRegion(region(buf, offset, count, type), outbuf, position);
  }

  /** mpiJava's form of {@link #pack}. */
  public int Pack(
      @Nullable Object buf,
      int offset,
      int count,
      Datatype type,
      mpjbuf.Buffer outbuf,
      int position)
      throws MPIException {
    return packRegion(region(buf, offset, count, type), outbuf.bytes(), position);
  }

  /** mpiJava's form of {@link #unpack}. */
  public int Unpack(
      byte[] inbuf, int position, @Nullable Object buf, int offset, int count, Datatype type)
      throws MPIException {
    return unpackRegion(inbuf, position, region(buf, offset, count, type));
  }

  /** mpiJava's form of {@link #unpack}. */
  public int Unpack(
      mpjbuf.Buffer inbuf, int position, @Nullable Object buf, int offset, int count, Datatype type)
      throws MPIException {
    return unpackRegion(inbuf.bytes(), position, region(buf, offset, count, type));
  }

  /** mpiJava's form of {@link #packSize}. */
  public int Pack_size(int incount, Datatype type) throws MPIException {
    return packSize(incount, type);
  }
}
