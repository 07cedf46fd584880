package mpi;

import org.jspecify.annotations.Nullable;

/**
 * A communicator whose ranks are the nodes of a graph, which is either known to all or distributed.
 */
public sealed class GraphComm extends Intracomm permits Graphcomm {
  private final @Nullable GraphParms graph;
  private final @Nullable DistGraphNeighbors ownEdges;

  /** Exactly one of the two descriptions is given. */
  GraphComm(
      @Nullable Context context,
      @Nullable GraphParms graph,
      @Nullable DistGraphNeighbors ownEdges) {
    super(context);
    this.graph = graph;
    this.ownEdges = ownEdges;
  }

  @Override
  public GraphComm clone() {
    return dup();
  }

  @Override
  public GraphComm dup() throws MPIException {
    return inherit(new GraphComm(context().duplicate(), graph, ownEdges));
  }

  @Override
  public GraphComm iDup() throws MPIException {
    return (GraphComm) super.iDup();
  }

  @Override
  public GraphComm dupWithInfo(Info info) throws MPIException {
    return (GraphComm) super.dupWithInfo(info);
  }

  @Override
  public final int getTopology() throws MPIException {
    return graph == null ? MPI.DIST_GRAPH : MPI.GRAPH;
  }

  /** Returns a copy of the graph, which must not be distributed. */
  public final GraphParms getDims() throws MPIException {
    return new GraphParms(wholeGraph().index, wholeGraph().edges);
  }

  /** Returns the neighbours of a rank in a graph that is not distributed. */
  public final int[] getNeighbors(int rank) throws MPIException {
    GraphParms whole = wholeGraph();
    return context().guard(() -> whole.neighborsOf(rank));
  }

  /** Returns this rank's edges in a distributed graph. */
  public final DistGraphNeighbors getDistGraphNeighbors() throws MPIException {
    if (ownEdges == null) {
      throw context()
          .raise(
              new MPIException(
                  MPI.ERR_TOPOLOGY, "this graph is not distributed: use getNeighbors"));
    }
    return ownEdges;
  }

  /** Returns the number that this rank would have in another graph, or {@link MPI#UNDEFINED}. */
  public final int map(int[] index, int[] edges) throws MPIException {
    return rankAmong(index.length);
  }

  @Override
  final Neighbors neighbors() {
    if (ownEdges != null) {
      return ownEdges.neighbors();
    }
    int[] ranks = getNeighbors(getRank());
    return new Neighbors(ranks, ranks, false);
  }

  private GraphParms wholeGraph() {
    if (graph == null) {
      throw context()
          .raise(
              new MPIException(
                  MPI.ERR_TOPOLOGY, "this graph is distributed: use getDistGraphNeighbors"));
    }
    return graph;
  }
}
