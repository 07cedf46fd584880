package mpi;

import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/** The collectives of {@link Comm} that move data. */
abstract class CollectiveMethods extends MessageMethods {
  CollectiveMethods(@Nullable Context context) {
    super(context);
  }

  /** Returns once all ranks have called it. */
  public void barrier() throws MPIException {
    Context context = context();
    try {
      context.ccl.barrier();
      Detached.concludeFreed();
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Starts a {@link #barrier}. */
  public Request iBarrier() throws MPIException {
    Context context = context();
    try {
      return new Request(Operation.of(context, context.ccl.async().barrier()));
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Copies the root's items to all ranks. */
  public void bcast(@Nullable Object buf, int count, Datatype type, int root) throws MPIException {
    Collectives.runBcast(typed(buf, 0, type), count, root);
  }

  /** Starts {@link #bcast(Object, int, Datatype, int)}. */
  public Request iBcast(@Nullable Buffer buf, int count, Datatype type, int root)
      throws MPIException {
    return Collectives.bcast(typed(buf, 0, type), count, root).start();
  }

  /**
   * Puts rank i's items into block i of the root's buffer. Other ranks' receive arguments are
   * ignored.
   */
  public void gather(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.gather(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, root)
        .run();
  }

  /** Starts {@link #gather(Object, int, Datatype, Object, int, Datatype, int)}. */
  public Request iGather(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    return Collectives.gather(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, root)
        .start();
  }

  /**
   * Gathers in place: the root passes its receive buffer, which already holds its own block, and
   * other ranks their items.
   */
  public void gather(@Nullable Object buf, int count, Datatype type, int root) throws MPIException {
    Collectives.gatherInPlace(typed(buf, 0, type), count, root).run();
  }

  /** Starts {@link #gather(Object, int, Datatype, int)}. */
  public Request iGather(@Nullable Buffer buf, int count, Datatype type, int root)
      throws MPIException {
    return Collectives.gatherInPlace(typed(buf, 0, type), count, root).start();
  }

  /**
   * Gathers blocks of different lengths. Block i starts {@code displs[i]} extents into the root's
   * buffer.
   */
  public void gatherv(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int @Nullable [] recvcount,
      int @Nullable [] displs,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.gatherv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            typed(recvbuf, 0, recvtype),
            recvcount,
            displs,
            root)
        .run();
  }

  /** Starts {@link #gatherv(Object, int, Datatype, Object, int[], int[], Datatype, int)}. */
  public Request iGatherv(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int @Nullable [] recvcount,
      int @Nullable [] displs,
      Datatype recvtype,
      int root)
      throws MPIException {
    return Collectives.gatherv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            typed(recvbuf, 0, recvtype),
            recvcount,
            displs,
            root)
        .start();
  }

  /** The root's call in a gather in place of blocks of different lengths. */
  public void gatherv(
      @Nullable Object recvbuf, int[] recvcount, int[] displs, Datatype recvtype, int root)
      throws MPIException {
    Collectives.gathervInPlace(typed(recvbuf, 0, recvtype), recvcount, displs, root).run();
  }

  /** Starts {@link #gatherv(Object, int[], int[], Datatype, int)}. */
  public Request iGatherv(
      @Nullable Buffer recvbuf, int[] recvcount, int[] displs, Datatype recvtype, int root)
      throws MPIException {
    return Collectives.gathervInPlace(typed(recvbuf, 0, recvtype), recvcount, displs, root).start();
  }

  /** Another rank's call in a gather in place of blocks of different lengths. */
  public void gatherv(@Nullable Object sendbuf, int sendcount, Datatype sendtype, int root)
      throws MPIException {
    Collectives.gatherv(
            typed(sendbuf, 0, sendtype), sendcount, typed(sendbuf, 0, sendtype), null, null, root)
        .run();
  }

  /** Starts {@link #gatherv(Object, int, Datatype, int)}. */
  public Request iGatherv(@Nullable Buffer sendbuf, int sendcount, Datatype sendtype, int root)
      throws MPIException {
    return Collectives.gatherv(
            typed(sendbuf, 0, sendtype), sendcount, typed(sendbuf, 0, sendtype), null, null, root)
        .start();
  }

  /** Gives rank i block i of the root's buffer. Other ranks' send arguments are ignored. */
  public void scatter(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.scatter(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, root)
        .run();
  }

  /** Starts {@link #scatter(Object, int, Datatype, Object, int, Datatype, int)}. */
  public Request iScatter(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    return Collectives.scatter(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, root)
        .start();
  }

  /**
   * Scatters in place: the root passes its send buffer, where its own block stays, and other ranks
   * their receive buffer.
   */
  public void scatter(@Nullable Object buf, int count, Datatype type, int root)
      throws MPIException {
    Collectives.scatterInPlace(typed(buf, 0, type), count, root).run();
  }

  /** Starts {@link #scatter(Object, int, Datatype, int)}. */
  public Request iScatter(@Nullable Buffer buf, int count, Datatype type, int root)
      throws MPIException {
    return Collectives.scatterInPlace(typed(buf, 0, type), count, root).start();
  }

  /**
   * Scatters blocks of different lengths. Block i starts {@code displs[i]} extents into the root's
   * buffer.
   */
  public void scatterv(
      @Nullable Object sendbuf,
      int @Nullable [] sendcount,
      int @Nullable [] displs,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    Collectives.scatterv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            displs,
            typed(recvbuf, 0, recvtype),
            recvcount,
            root)
        .run();
  }

  /** Starts {@link #scatterv(Object, int[], int[], Datatype, Object, int, Datatype, int)}. */
  public Request iScatterv(
      @Nullable Buffer sendbuf,
      int @Nullable [] sendcount,
      int @Nullable [] displs,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype,
      int root)
      throws MPIException {
    return Collectives.scatterv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            displs,
            typed(recvbuf, 0, recvtype),
            recvcount,
            root)
        .start();
  }

  /** The root's call in a scatter in place of blocks of different lengths. */
  public void scatterv(
      @Nullable Object sendbuf, int[] sendcount, int[] displs, Datatype sendtype, int root)
      throws MPIException {
    Collectives.scattervInPlace(typed(sendbuf, 0, sendtype), sendcount, displs, root).run();
  }

  /** Starts {@link #scatterv(Object, int[], int[], Datatype, int)}. */
  public Request iScatterv(
      @Nullable Buffer sendbuf, int[] sendcount, int[] displs, Datatype sendtype, int root)
      throws MPIException {
    return Collectives.scattervInPlace(typed(sendbuf, 0, sendtype), sendcount, displs, root)
        .start();
  }

  /** Another rank's call in a scatter in place of blocks of different lengths. */
  public void scatterv(@Nullable Object recvbuf, int recvcount, Datatype recvtype, int root)
      throws MPIException {
    Collectives.scatterv(
            typed(recvbuf, 0, recvtype), null, null, typed(recvbuf, 0, recvtype), recvcount, root)
        .run();
  }

  /** Starts {@link #scatterv(Object, int, Datatype, int)}. */
  public Request iScatterv(@Nullable Buffer recvbuf, int recvcount, Datatype recvtype, int root)
      throws MPIException {
    return Collectives.scatterv(
            typed(recvbuf, 0, recvtype), null, null, typed(recvbuf, 0, recvtype), recvcount, root)
        .start();
  }

  /** Puts rank i's items into block i of every rank's buffer. */
  public void allGather(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    Collectives.allGather(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount)
        .run();
  }

  /** Starts {@link #allGather(Object, int, Datatype, Object, int, Datatype)}. */
  public Request iAllGather(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    return Collectives.allGather(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount)
        .start();
  }

  /** Gathers on all ranks in place: each rank's items are already in its own block. */
  public void allGather(@Nullable Object buf, int count, Datatype type) throws MPIException {
    Collectives.allGatherInPlace(typed(buf, 0, type), count).run();
  }

  /** Starts {@link #allGather(Object, int, Datatype)}. */
  public Request iAllGather(@Nullable Buffer buf, int count, Datatype type) throws MPIException {
    return Collectives.allGatherInPlace(typed(buf, 0, type), count).start();
  }

  /**
   * Gathers blocks of different lengths on all ranks. Block i starts {@code displs[i]} extents into
   * the buffer.
   */
  public void allGatherv(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] displs,
      Datatype recvtype)
      throws MPIException {
    Collectives.allGatherv(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, displs)
        .run();
  }

  /** Starts {@link #allGatherv(Object, int, Datatype, Object, int[], int[], Datatype)}. */
  public Request iAllGatherv(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] displs,
      Datatype recvtype)
      throws MPIException {
    return Collectives.allGatherv(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount, displs)
        .start();
  }

  /** Gathers blocks of different lengths on all ranks, in place. */
  public void allGatherv(@Nullable Object recvbuf, int[] recvcount, int[] displs, Datatype recvtype)
      throws MPIException {
    Collectives.allGathervInPlace(typed(recvbuf, 0, recvtype), recvcount, displs).run();
  }

  /** Starts {@link #allGatherv(Object, int[], int[], Datatype)}. */
  public Request iAllGatherv(
      @Nullable Buffer recvbuf, int[] recvcount, int[] displs, Datatype recvtype)
      throws MPIException {
    return Collectives.allGathervInPlace(typed(recvbuf, 0, recvtype), recvcount, displs).start();
  }

  /** Puts block j of rank i's send buffer into block i of rank j's receive buffer. */
  public void allToAll(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    Collectives.allToAll(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount)
        .run();
  }

  /** Starts {@link #allToAll(Object, int, Datatype, Object, int, Datatype)}. */
  public Request iAllToAll(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    return Collectives.allToAll(
            typed(sendbuf, 0, sendtype), sendcount, typed(recvbuf, 0, recvtype), recvcount)
        .start();
  }

  /** An all-to-all of blocks of different lengths, whose displacements count extents. */
  public void allToAllv(
      @Nullable Object sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype)
      throws MPIException {
    Collectives.allToAllv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            sdispls,
            typed(recvbuf, 0, recvtype),
            recvcount,
            rdispls)
        .run();
  }

  /** Starts {@link #allToAllv(Object, int[], int[], Datatype, Object, int[], int[], Datatype)}. */
  public Request iAllToAllv(
      @Nullable Buffer sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype)
      throws MPIException {
    return Collectives.allToAllv(
            typed(sendbuf, 0, sendtype),
            sendcount,
            sdispls,
            typed(recvbuf, 0, recvtype),
            recvcount,
            rdispls)
        .start();
  }

  /** An all-to-all with a datatype for each block, whose displacements count bytes. */
  public void allToAllw(
      @Nullable Buffer sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype[] sendtypes,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype[] recvtypes)
      throws MPIException {
    Collectives.allToAllw(
            context(), sendbuf, sendcount, sdispls, sendtypes, recvbuf, recvcount, rdispls,
            recvtypes)
        .run();
  }

  /** Starts {@link #allToAllw}. */
  public Request iAllToAllw(
      @Nullable Buffer sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype[] sendtypes,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype[] recvtypes)
      throws MPIException {
    return Collectives.allToAllw(
            context(), sendbuf, sendcount, sdispls, sendtypes, recvbuf, recvcount, rdispls,
            recvtypes)
        .start();
  }
}
