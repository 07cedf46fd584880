package mpi;

/** mpiJava's form of {@link GraphComm}. */
public final class Graphcomm extends GraphComm {
  Graphcomm(Context context, GraphParms graph) {
    super(context, graph, null);
  }

  @Override
  public Graphcomm clone() {
    return dup();
  }

  @Override
  public Graphcomm dup() throws MPIException {
    return inherit(new Graphcomm(context().duplicate(), getDims()));
  }

  @Override
  public Graphcomm iDup() throws MPIException {
    return (Graphcomm) super.iDup();
  }

  @Override
  public Graphcomm dupWithInfo(Info info) throws MPIException {
    return (Graphcomm) super.dupWithInfo(info);
  }

  /** mpiJava's name for {@link #getDims}. */
  public GraphParms Get() throws MPIException {
    return getDims();
  }

  /** mpiJava's name for {@link #getNeighbors}. */
  public int[] Neighbours(int rank) throws MPIException {
    return getNeighbors(rank);
  }

  /** mpiJava's name for {@link #map}. */
  public int Map(int[] index, int[] edges) throws MPIException {
    return map(index, edges);
  }
}
