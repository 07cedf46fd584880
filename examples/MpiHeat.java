import java.util.Locale;
import mpi.CartComm;
import mpi.MPI;
import mpi.MPIException;
import mpi.ShiftParms;

/** Heat spreads along a rod that is divided among the ranks. It uses only Open MPI's Java API. */
public final class MpiHeat {
  private static final int CELLS = 1000;
  private static final int STEPS = 2000;

  private MpiHeat() {}

  public static void main(String[] args) throws MPIException {
    MPI.Init(args);
    int ranks = MPI.COMM_WORLD.getSize();
    CartComm rod = MPI.COMM_WORLD.createCart(new int[] {ranks}, new boolean[] {false}, true);
    ShiftParms neighbours = rod.shift(0, 1);
    int left = neighbours.getRankSource();
    int right = neighbours.getRankDest();
    int first = CELLS * rod.getRank() / ranks;
    int count = CELLS * (rod.getRank() + 1) / ranks - first;

    // The two outer elements hold the neighbours' cells. At the ends of the rod they stay at 0.
    double[] heat = new double[count + 2];
    double[] next = new double[count + 2];
    for (int i = 1; i <= count; i++) {
      heat[i] = (first + i) % 300 < 100 ? 100 : 0;
    }
    for (int step = 0; step < STEPS; step++) {
      rod.sendRecv(MPI.slice(heat, count), 1, MPI.DOUBLE, right, 0, heat, 1, MPI.DOUBLE, left, 0);
      rod.sendRecv(
          MPI.slice(heat, 1),
          1,
          MPI.DOUBLE,
          left,
          0,
          MPI.slice(heat, count + 1),
          1,
          MPI.DOUBLE,
          right,
          0);
      for (int i = 1; i <= count; i++) {
        next[i] = (heat[i - 1] + 2 * heat[i] + heat[i + 1]) / 4;
      }
      System.arraycopy(next, 1, heat, 1, count);
    }

    double[] squares = {0};
    for (int i = 1; i <= count; i++) {
      squares[0] += heat[i] * heat[i];
    }
    rod.reduce(squares, 1, MPI.DOUBLE, MPI.SUM, 0);
    if (rod.getRank() == 0) {
      System.out.printf(
          Locale.ROOT, "result: root mean square %.6f%n", Math.sqrt(squares[0] / CELLS));
    }
    MPI.Finalize();
  }
}
