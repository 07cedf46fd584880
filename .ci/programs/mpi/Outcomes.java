import java.util.Arrays;
import java.util.stream.Collectors;
import mpi.CartComm;
import mpi.Datatype;
import mpi.GraphComm;
import mpi.Group;
import mpi.Intracomm;
import mpi.MPI;
import mpi.MPIException;
import mpi.Op;
import mpi.Request;
import mpi.ShiftParms;
import mpi.Status;

/** The calls of outcomes.c, through Open MPI's Java API. It must print the same lines. */
public final class Outcomes {
  private static final Intracomm WORLD = MPI.COMM_WORLD;
  private static int rank;
  private static int seed = 1;

  public static void main(String[] args) {
    MPI.Init(args);
    rank = WORLD.getRank();
    datatypes();
    topologies();
    groups();
    reductions();
    messages();
    MPI.Finalize();
  }

  private static int draw(int bound) {
    seed = seed * 1103515245 + 12345;
    return ((seed >> 16) & 0x7fff) % bound;
  }

  private static int plain(int value) {
    return value == MPI.UNDEFINED ? -100 : value == MPI.PROC_NULL ? -200 : value;
  }

  private static int bit(boolean value) {
    return value ? 1 : 0;
  }

  private static int[] ints(int... values) {
    return values;
  }

  private static void show(String name, int... values) {
    int[] all = new int[4 * values.length];
    WORLD.gather(values, values.length, MPI.INT, all, values.length, MPI.INT, 0);
    if (rank == 0) {
      System.out.println(
          name
              + ": "
              + Arrays.stream(all).mapToObj(Integer::toString).collect(Collectors.joining(" ")));
    }
  }

  /** Returns the type as a struct, whose bounds Java gives in bytes. */
  private static Datatype inBytes(Datatype type) {
    return Datatype.createStruct(ints(1), ints(0), new Datatype[] {type});
  }

  private static Datatype randomType(int depth) {
    Datatype[] basic = {MPI.BYTE, MPI.SHORT, MPI.INT, MPI.DOUBLE, MPI.SHORT_INT, MPI.DOUBLE_INT};
    if (depth == 0) {
      return basic[draw(6)];
    }
    Datatype old = randomType(depth - 1);
    int kind = draw(6);
    int[] lengths = new int[2];
    int[] starts = new int[2];
    for (int i = 0; i < 2; i++) {
      lengths[i] = 1 + draw(2);
      starts[i] = draw(5);
    }
    int[] bytes = {8 * starts[0], 8 * starts[1]};
    return switch (kind) {
      case 0 -> Datatype.createContiguous(lengths[0], old);
      case 1 -> Datatype.createVector(2, lengths[0], starts[0], old);
      case 2 -> Datatype.createIndexed(lengths, starts, old);
      case 3 -> Datatype.createHVector(2, lengths[0], bytes[0], old);
      case 4 -> Datatype.createResized(old, bytes[0], 8 + bytes[1]);
      default -> Datatype.createStruct(lengths, bytes, new Datatype[] {old, randomType(depth - 1)});
    };
  }

  private static void datatypes() {
    byte[] source = new byte[1 << 16];
    byte[] packed = new byte[1 << 16];
    for (int i = 0; i < source.length; i++) {
      source[i] = (byte) (i * 31 + i / 256);
    }
    seed += rank;
    for (int trial = 0; trial < 100; trial++) {
      Datatype type = inBytes(randomType(1 + trial % 3));
      type.commit();
      int end = WORLD.pack(source, 2, type, packed, 0);
      int hash = 0;
      for (int i = 0; i < end; i++) {
        hash = 31 * hash + packed[i];
      }
      Status status = new Status();
      status.setElements(MPI.BYTE, draw(end + 1));
      show(
          "datatype",
          type.getLb(),
          type.getExtent(),
          type.getTrueLb(),
          type.getTrueExtent(),
          end,
          hash,
          plain(status.getElements(type)),
          plain(status.getCount(type)));
    }
  }

  private static void topologies() {
    for (int nodes = 1 + rank; nodes <= 60; nodes += 4) {
      int[] two = new int[2];
      int[] three = new int[3];
      CartComm.createDims(nodes, two);
      CartComm.createDims(nodes, three);
      show("dims", two[0], two[1], three[0], three[1], three[2]);
    }
    int[] sent = new int[6];
    Arrays.setAll(sent, i -> 10 * rank + i);
    CartComm grid = WORLD.createCart(ints(4, 1), new boolean[] {true, false}, false);
    ShiftParms far = grid.shift(0, -5);
    ShiftParms off = grid.shift(1, 1);
    show(
        "grid",
        far.getRankSource(),
        far.getRankDest(),
        plain(off.getRankSource()),
        plain(off.getRankDest()),
        grid.getRank(ints(-rank, 0)),
        grid.sub(new boolean[] {false, true}).getSize());
    int[] got = {-1, -1, -1, -1};
    grid.neighborAllToAll(sent, 1, MPI.INT, got, 1, MPI.INT);
    show("grid neighbours", got);
    grid = WORLD.createCart(ints(2, 2), new boolean[] {true, true}, false);
    grid.neighborAllToAll(sent, 1, MPI.INT, got, 1, MPI.INT);
    show("torus neighbours", got);
    GraphComm graph = WORLD.createGraph(ints(3, 5, 6, 8), ints(1, 3, 1, 0, 0, 3, 2, 0), false);
    got = ints(-1, -1, -1);
    graph.neighborAllToAll(sent, 1, MPI.INT, got, 1, MPI.INT);
    show("graph neighbours", got);
  }

  private static void groups() {
    Group a = WORLD.getGroup().rangeIncl(new int[][] {{3, 0, -2}});
    Group b = WORLD.getGroup().incl(ints(1, 0, 3));
    show(
        "groups",
        plain(Group.union(a, b).getRank()),
        plain(Group.intersection(b, a).getRank()),
        plain(Group.difference(b, a).getRank()),
        plain(b.rangeExcl(new int[][] {{0, 1, 2}}).getRank()),
        WORLD.split(0, rank % 2 == 1 ? -1 : 5).getRank());
  }

  private static void reductions() {
    int[] pairs = {rank / 2, 9 - rank, rank % 2, rank};
    int[] got = new int[4];
    WORLD.allReduce(pairs, got, 2, MPI.INT2, MPI.MAXLOC);
    show("maxloc", got);
    WORLD.scan(pairs, got, 2, MPI.INT2, MPI.MINLOC);
    show("minloc", got);
    for (Op op : new Op[] {MPI.LAND, MPI.LOR, MPI.LXOR}) {
      WORLD.allReduce(ints(rank + 2, rank, 0, 4 * bit(rank == 1)), got, 4, MPI.INT, op);
      show("logical", got);
    }
    got = ints(77 + rank, 77 + rank);
    WORLD.exScan(MPI.slice(pairs, 1), got, 1, MPI.INT, MPI.PROD);
    WORLD.exScan(MPI.slice(got, 1), 1, MPI.INT, MPI.SUM);
    show("exscan", got);
  }

  private static void messages() {
    int[] room = {-1, -1, -1};
    int error = MPI.SUCCESS;
    WORLD.setErrhandler(MPI.ERRORS_RETURN);
    Request request = WORLD.iSend(ints(rank, 5, 6), 3, MPI.INT, rank ^ 1, 0);
    try {
      WORLD.recv(room, 2, MPI.INT, rank ^ 1, 0);
    } catch (MPIException e) {
      error = e.getErrorClass();
    }
    request.waitFor();
    show("truncated", bit(error == MPI.ERR_TRUNCATE), room[0], room[1], room[2]);
    Status status = WORLD.recv(room, 2, MPI.INT, MPI.PROC_NULL, 3);
    show(
        "no process",
        plain(status.getSource()),
        bit(status.getTag() == MPI.ANY_TAG),
        status.getCount(MPI.INT));
    status = Request.waitAnyStatus(new Request[] {request});
    show(
        "no request",
        plain(status.getIndex()),
        bit(status.getSource() == MPI.ANY_SOURCE),
        bit(status.getTag() == MPI.ANY_TAG));
    request = WORLD.iRecv(room, 1, MPI.INT, MPI.ANY_SOURCE, 8);
    request.cancel();
    show("cancelled", bit(request.waitStatus().isCancelled()));
  }
}
