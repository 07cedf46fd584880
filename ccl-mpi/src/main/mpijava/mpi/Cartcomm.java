package mpi;

/** mpiJava's form of {@link CartComm}. */
public final class Cartcomm extends CartComm {
  Cartcomm(Context context, Grid grid) {
    super(context, grid);
  }

  @Override
  public Cartcomm clone() {
    return dup();
  }

  @Override
  public Cartcomm dup() throws MPIException {
    return inherit(new Cartcomm(context().duplicate(), grid));
  }

  @Override
  public Cartcomm iDup() throws MPIException {
    return (Cartcomm) super.iDup();
  }

  @Override
  public Cartcomm dupWithInfo(Info info) throws MPIException {
    return (Cartcomm) super.dupWithInfo(info);
  }

  /** mpiJava's name for {@link #getTopo}. */
  public CartParms Get() throws MPIException {
    return getTopo();
  }

  /** mpiJava's name for {@link #getRank(int[])}. */
  public int Rank(int[] coords) throws MPIException {
    return getRank(coords);
  }

  /** mpiJava's name for {@link #getCoords}. */
  public int[] Coords(int rank) throws MPIException {
    return getCoords(rank);
  }

  /** mpiJava's name for {@link #shift}. */
  public ShiftParms Shift(int direction, int disp) throws MPIException {
    return shift(direction, disp);
  }

  /** mpiJava's form of {@link #sub}. */
  public Cartcomm Sub(boolean[] remainDims) throws MPIException {
    CartComm part = sub(remainDims);
    return new Cartcomm(part.context(), part.grid);
  }

  /** mpiJava's name for {@link #map}. */
  public int Map(int[] dims, boolean[] periods) throws MPIException {
    return map(dims, periods);
  }

  /** mpiJava's name for {@link #createDims}. */
  public static void Dims_create(int nnodes, int[] dims) throws MPIException {
    createDims(nnodes, dims);
  }
}
