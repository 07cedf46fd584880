import java.util.Arrays;
import mpi.Cartcomm;
import mpi.Datatype;
import mpi.Group;
import mpi.Intracomm;
import mpi.MPI;
import mpi.Op;
import mpi.ShiftParms;
import mpi.Status;
import mpi.User_function;

/**
 * Prints what mpiJava's units, offsets and conventions give on 4 ranks. The same class file runs on
 * MPJ Express and on ccl.
 */
public final class MpiJavaOutcomes {
  public static void main(String[] args) {
    MPI.Init(args);
    Intracomm world = MPI.COMM_WORLD;
    int rank = world.Rank();
    int[] data = new int[64];
    Arrays.setAll(data, i -> 100 * rank + i);

    Datatype pair = Datatype.Contiguous(2, MPI.INT);
    Datatype[] types = {
      Datatype.Vector(2, 1, 3, pair),
      Datatype.Hvector(2, 1, 3, pair),
      Datatype.Indexed(new int[] {1, 2}, new int[] {0, 2}, pair),
      Datatype.Hindexed(new int[] {1, 2}, new int[] {0, 3}, pair),
      Datatype.Struct(new int[] {1, 2}, new int[] {0, 3}, new Datatype[] {pair, MPI.INT}),
    };
    for (Datatype type : types) {
      type.Commit();
      int[] got = new int[16];
      Status status =
          world.Sendrecv(
              data, 5, 2, type, rank ^ 1, rank, got, 1, 15, MPI.INT, rank ^ 1, MPI.ANY_TAG);
      Arrays.sort(got); // MPJ Express packs a nested vector in another order than MPI specifies.
      show("type", type.Size(), type.Lb(), type.Extent(), status.tag, status.count, got);
    }

    int[] got = new int[12];
    world.Allgatherv(
        data,
        2,
        1 + rank % 2,
        MPI.INT,
        got,
        1,
        new int[] {1, 2, 1, 2},
        new int[] {9, 0, 7, 3},
        MPI.INT);
    show("allgatherv", got);
    double[] best = new double[2];
    world.Allreduce(new double[] {rank < 2 ? 0 : 1, rank}, 0, best, 0, 1, MPI.DOUBLE2, MPI.MAXLOC);
    show("maxloc", best);
    User_function or =
        new User_function() {
          @Override
          public void Call(
              Object in, int inOffset, Object inOut, int offset, int count, Datatype type) {
            for (int i = 0; i < count; i++) {
              ((long[]) inOut)[offset + i] |= ((long[]) in)[inOffset + i];
            }
          }
        };
    long[] bits = new long[2];
    world.Allreduce(
        new long[] {1L << rank, 1L << 40 + rank}, 0, bits, 0, 2, MPI.LONG, new Op(or, true));
    show("user", bits);

    Group some = world.Group().Incl(new int[] {3, 1});
    Intracomm created = world.Create(some);
    show("group", some.Rank(), created.Rank(), Group.Compare(some, world.Group()) == MPI.UNEQUAL);
    Cartcomm grid = world.Create_cart(new int[] {2, 2}, new boolean[] {true, false}, false);
    ShiftParms shift = grid.Shift(1, 1);
    // Beyond an edge MPJ Express gives -1, where MPI specifies PROC_NULL.
    show("grid", grid.Get().coords, Math.max(-1, shift.rank_source), Math.max(-1, shift.rank_dest));
    MPI.Finalize();
  }

  private static void show(String name, Object... values) {
    String[] all = new String[4];
    MPI.COMM_WORLD.Gather(
        new String[] {Arrays.deepToString(values)}, 0, 1, MPI.OBJECT, all, 0, 1, MPI.OBJECT, 0);
    if (MPI.COMM_WORLD.Rank() == 0) {
      System.out.println(name + ": " + String.join(" ", all));
    }
  }
}
