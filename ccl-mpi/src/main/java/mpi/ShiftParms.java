package mpi;

/** A rank's peers in a shift. Beyond the edge of a grid, a peer is {@link MPI#PROC_NULL}. */
public final class ShiftParms {
  /** The rank to receive from. */
  public int rank_source;

  /** The rank to send to. */
  public int rank_dest;

  ShiftParms(int source, int destination) {
    rank_source = source;
    rank_dest = destination;
  }

  /** Returns the rank to receive from. */
  public int getRankSource() {
    return rank_source;
  }

  /** Returns the rank to send to. */
  public int getRankDest() {
    return rank_dest;
  }
}
