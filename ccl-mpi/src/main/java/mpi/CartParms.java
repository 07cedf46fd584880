package mpi;

/** A grid, and one rank's place on it. The fields are mpiJava's, and the methods Open MPI's. */
public final class CartParms {
  /** The length of each dimension. */
  public int[] dims;

  /** Whether each dimension wraps round. */
  public boolean[] periods;

  /** The rank's coordinates. */
  public int[] coords;

  CartParms(int[] dims, boolean[] periods, int[] coords) {
    this.dims = dims;
    this.periods = periods;
    this.coords = coords;
  }

  /** Returns the number of dimensions. */
  public int getDimCount() {
    return dims.length;
  }

  /** Returns the length of a dimension. */
  public int getDim(int i) {
    return dims[i];
  }

  /** Returns whether a dimension wraps round. */
  public boolean getPeriod(int i) {
    return periods[i];
  }

  /** Returns the rank's coordinate in a dimension. */
  public int getCoord(int i) {
    return coords[i];
  }
}
