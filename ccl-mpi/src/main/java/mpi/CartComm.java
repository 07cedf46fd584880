package mpi;

import org.jspecify.annotations.Nullable;

/** A communicator whose ranks lie on a grid. */
public sealed class CartComm extends Intracomm permits Cartcomm {
  final Grid grid;

  CartComm(@Nullable Context context, Grid grid) {
    super(context);
    this.grid = grid;
  }

  @Override
  public CartComm clone() {
    return dup();
  }

  @Override
  public CartComm dup() throws MPIException {
    return inherit(new CartComm(context().duplicate(), grid));
  }

  @Override
  public CartComm iDup() throws MPIException {
    return (CartComm) super.iDup();
  }

  @Override
  public CartComm dupWithInfo(Info info) throws MPIException {
    return (CartComm) super.dupWithInfo(info);
  }

  @Override
  public final int getTopology() throws MPIException {
    return MPI.CART;
  }

  /** Returns the grid, and this rank's place on it. */
  public final CartParms getTopo() throws MPIException {
    return grid.describe(getRank());
  }

  /** Returns the rank at some coordinates, which wrap in periodic dimensions. */
  public final int getRank(int[] coords) throws MPIException {
    return context().guard(() -> grid.rank(coords));
  }

  /** Returns the coordinates of a rank. */
  public final int[] getCoords(int rank) throws MPIException {
    return context().guard(() -> grid.coordinates(rank));
  }

  /** Returns this rank's peers in a shift along one dimension. */
  public final ShiftParms shift(int direction, int disp) throws MPIException {
    return context().guard(() -> grid.shift(getRank(), direction, disp));
  }

  /**
   * Returns a communicator of the ranks that differ from this one only in the dimensions that
   * remain. All ranks call it.
   */
  public final CartComm sub(boolean[] remainDims) throws MPIException {
    Grid part = context().guard(() -> grid.sub(remainDims));
    return new CartComm(grid.split(context(), remainDims), part);
  }

  /** Returns the number that this rank would have on another grid, or {@link MPI#UNDEFINED}. */
  public final int map(int[] dims, boolean[] periods) throws MPIException {
    return rankAmong(context().guard(() -> new Grid(dims, periods)).size);
  }

  /**
   * Replaces the zeros in {@code dims} by lengths that are as equal as can be, largest first, so
   * that the grid has {@code nnodes} nodes.
   */
  public static void createDims(int nnodes, int[] dims) throws MPIException {
    Grid.fill(nnodes, dims);
  }

  @Override
  final Neighbors neighbors() {
    return grid.neighbors(getRank());
  }
}
