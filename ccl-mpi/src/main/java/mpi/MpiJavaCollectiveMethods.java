package mpi;

import org.jspecify.annotations.Nullable;

/** mpiJava's collectives on an {@link Intracomm}. An offset counts elements of the array. */
abstract class MpiJavaCollectiveMethods extends Comm {
  MpiJavaCollectiveMethods(@Nullable Context context) {
    super(context);
  }

  /** Returns once all ranks have called it. */
  public void Barrier() throws MPIException {
    barrier();
  }

  /** Copies the root's items to all ranks. */
  public void Bcast(@Nullable Object buf, int offset, int count, Datatype type, int root)
      throws MPIException {
    Collectives.runBcast(typed(buf, offset, type), count, root);
  }

  /** Puts rank i's items into block i of the root's buffer. */
  public void Gather(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.gather(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            root)
        .run();
  }

  /**
   * Gathers blocks of different lengths. Block i starts {@code displs[i]} extents after the offset.
   */
  public void Gatherv(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int @Nullable [] recvcount,
      int @Nullable [] displs,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.gatherv(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            displs,
            root)
        .run();
  }

  /** Gives rank i block i of the root's buffer. */
  public void Scatter(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.scatter(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            root)
        .run();
  }

  /**
   * Scatters blocks of different lengths. Block i starts {@code displs[i]} extents after the
   * offset.
   */
  public void Scatterv(
      @Nullable Object sendbuf,
      int sendoffset,
      int @Nullable [] sendcount,
      int @Nullable [] displs,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.scatterv(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            displs,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            root)
        .run();
  }

  /** Puts rank i's items into block i of every rank's buffer. */
  public void Allgather(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    Collectives.allGather(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount)
        .run();
  }

  /** Gathers blocks of different lengths on all ranks. */
  public void Allgatherv(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int[] recvcount,
      int[] displs,
      Datatype recvtype)
      throws MPIException {
    Collectives.allGatherv(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            displs)
        .run();
  }

  /** Puts block j of rank i's send buffer into block i of rank j's receive buffer. */
  public void Alltoall(
      @Nullable Object sendbuf,
      int sendoffset,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    Collectives.allToAll(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            typed(recvbuf, recvoffset, recvtype),
            recvcount)
        .run();
  }

  /** An all-to-all of blocks of different lengths. */
  public void Alltoallv(
      @Nullable Object sendbuf,
      int sendoffset,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvoffset,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype)
      throws MPIException {
    Collectives.allToAllv(
            typed(sendbuf, sendoffset, sendtype),
            sendcount,
            sdispls,
            typed(recvbuf, recvoffset, recvtype),
            recvcount,
            rdispls)
        .run();
  }

  /** Reduces item by item into the root's receive buffer. */
  public void Reduce(
      @Nullable Object sendbuf,
      int sendoffset,
      @Nullable Object recvbuf,
      int recvoffset,
      int count,
      Datatype type,
      Op op,
      int root)
      throws MPIException {
    Reductions.reduce(
            typed(sendbuf, sendoffset, type), typed(recvbuf, recvoffset, type), count, op, root)
        .run();
  }

  /** Reduces item by item into the receive buffer of every rank. */
  public void Allreduce(
      @Nullable Object sendbuf,
      int sendoffset,
      @Nullable Object recvbuf,
      int recvoffset,
      int count,
      Datatype type,
      Op op)
      throws MPIException {
    Reductions.allReduce(
        context(),
        region(sendbuf, sendoffset, count, type),
        region(recvbuf, recvoffset, count, type),
        type,
        op);
  }

  /** Reduces, and gives rank i the next {@code recvcounts[i]} items of the result. */
  public void Reduce_scatter(
      @Nullable Object sendbuf,
      int sendoffset,
      @Nullable Object recvbuf,
      int recvoffset,
      int[] recvcounts,
      Datatype type,
      Op op)
      throws MPIException {
    Reductions.reduceScatter(
            typed(sendbuf, sendoffset, type), typed(recvbuf, recvoffset, type), recvcounts, op)
        .run();
  }

  /** Gives rank i the reduction over ranks 0 to i. */
  public void Scan(
      @Nullable Object sendbuf,
      int sendoffset,
      @Nullable Object recvbuf,
      int recvoffset,
      int count,
      Datatype type,
      Op op)
      throws MPIException {
    Reductions.onEveryRank(
            Collective.Kind.SCAN,
            typed(sendbuf, sendoffset, type),
            typed(recvbuf, recvoffset, type),
            count,
            op)
        .run();
  }
}
