package mpi;

import java.nio.Buffer;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/**
 * The neighbour collectives of {@link Comm}, which need a topology. Blocks are in the order of the
 * neighbours: in a Cartesian topology, the lower and then the upper one of each dimension.
 */
abstract class NeighborMethods extends ReductionMethods {
  NeighborMethods(@Nullable Context context) {
    super(context);
  }

  Neighbors neighbors() {
    throw context()
        .raise(
            new MPIException(
                MPI.ERR_TOPOLOGY,
                "this communicator has no topology: use one from createCart, createGraph or"
                    + " createDistGraph"));
  }

  /** Sends the same items to every neighbour, and receives a block from each. */
  public void neighborAllGather(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    startAllGather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype).await();
  }

  /** Starts {@link #neighborAllGather}. */
  public Request iNeighborAllGather(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    return new Request(startAllGather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype));
  }

  private Operation startAllGather(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype) {
    Neighbors neighbors = neighbors();
    return neighbors.exchange(
        context(),
        Collections.nCopies(neighbors.destinations.length, region(sendbuf, 0, sendcount, sendtype)),
        typed(recvbuf, 0, recvtype).equalBlocks(recvcount, neighbors.sources.length));
  }

  /** Sends the same items to every neighbour, and receives blocks of different lengths. */
  public void neighborAllGatherv(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] displs,
      Datatype recvtype)
      throws MPIException {
    startAllGatherv(sendbuf, sendcount, sendtype, recvbuf, recvcount, displs, recvtype).await();
  }

  /** Starts {@link #neighborAllGatherv}. */
  public Request iNeighborAllGatherv(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] displs,
      Datatype recvtype)
      throws MPIException {
    return new Request(
        startAllGatherv(sendbuf, sendcount, sendtype, recvbuf, recvcount, displs, recvtype));
  }

  private Operation startAllGatherv(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] displs,
      Datatype recvtype) {
    Neighbors neighbors = neighbors();
    return neighbors.exchange(
        context(),
        Collections.nCopies(neighbors.destinations.length, region(sendbuf, 0, sendcount, sendtype)),
        typed(recvbuf, 0, recvtype).blocks(recvcount, displs, neighbors.sources.length));
  }

  /** Sends a block to each neighbour, and receives a block from each. */
  public void neighborAllToAll(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    startAllToAll(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype).await();
  }

  /** Starts {@link #neighborAllToAll}. */
  public Request iNeighborAllToAll(
      @Nullable Buffer sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int recvcount,
      Datatype recvtype)
      throws MPIException {
    return new Request(startAllToAll(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype));
  }

  private Operation startAllToAll(
      @Nullable Object sendbuf,
      int sendcount,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int recvcount,
      Datatype recvtype) {
    Neighbors neighbors = neighbors();
    return neighbors.exchange(
        context(),
        typed(sendbuf, 0, sendtype).equalBlocks(sendcount, neighbors.destinations.length),
        typed(recvbuf, 0, recvtype).equalBlocks(recvcount, neighbors.sources.length));
  }

  /** Exchanges blocks of different lengths with the neighbours. */
  public void neighborAllToAllv(
      @Nullable Object sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype)
      throws MPIException {
    startAllToAllv(sendbuf, sendcount, sdispls, sendtype, recvbuf, recvcount, rdispls, recvtype)
        .await();
  }

  /** Starts {@link #neighborAllToAllv}. */
  public Request iNeighborAllToAllv(
      @Nullable Buffer sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Buffer recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype)
      throws MPIException {
    return new Request(
        startAllToAllv(
            sendbuf, sendcount, sdispls, sendtype, recvbuf, recvcount, rdispls, recvtype));
  }

  private Operation startAllToAllv(
      @Nullable Object sendbuf,
      int[] sendcount,
      int[] sdispls,
      Datatype sendtype,
      @Nullable Object recvbuf,
      int[] recvcount,
      int[] rdispls,
      Datatype recvtype) {
    Neighbors neighbors = neighbors();
    return neighbors.exchange(
        context(),
        typed(sendbuf, 0, sendtype).blocks(sendcount, sdispls, neighbors.destinations.length),
        typed(recvbuf, 0, recvtype).blocks(recvcount, rdispls, neighbors.sources.length));
  }
}
