package mpi;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A communicator within one group. Unless a method says otherwise, all ranks call it. A rank that a
 * call leaves out gets a communicator that {@linkplain #isNull is null}, or null itself from {@link
 * #Split}, {@link #Create_cart} and {@link #Create_graph}. Topologies never reorder ranks.
 */
public class Intracomm extends ProcessMethods {
  Intracomm(@Nullable Context context) {
    super(context);
  }

  @Override
  public Intracomm clone() {
    return dup();
  }

  @Override
  public Intracomm dup() throws MPIException {
    return inherit(new Intracomm(context().duplicate()));
  }

  @Override
  public Intracomm iDup() throws MPIException {
    return (Intracomm) super.iDup();
  }

  @Override
  public Intracomm dupWithInfo(Info info) throws MPIException {
    return (Intracomm) super.dupWithInfo(info);
  }

  /**
   * Returns a communicator of the ranks that pass the same colour, ordered by key and then by rank.
   *
   * @param colour 0 or more, or {@link MPI#UNDEFINED} to stay out
   */
  public final Intracomm split(int colour, int key) throws MPIException {
    return new Intracomm(context().split(colour, key));
  }

  /**
   * Returns a communicator of the ranks whose hosts have the same name.
   *
   * @param splitType {@link #TYPE_SHARED}, or {@link MPI#UNDEFINED} to stay out
   */
  public final Intracomm splitType(int splitType, int key, Info info) throws MPIException {
    Context context = context();
    if (splitType != TYPE_SHARED && splitType != MPI.UNDEFINED) {
      throw context.raise(
          new MPIException(
              MPI.ERR_ARG, "the split type must be Comm.TYPE_SHARED or MPI.UNDEFINED"));
    }
    byte[] host = MPI.getProcessorName().getBytes(StandardCharsets.UTF_8);
    List<byte[]> hosts = context.guard(() -> context.ccl.allGatherBytes(host));
    int first = 0;
    while (!Arrays.equals(hosts.get(first), host)) {
      first++;
    }
    return split(splitType == MPI.UNDEFINED ? MPI.UNDEFINED : first, key);
  }

  /** Returns a communicator of a group. Ranks may pass different groups if those are disjoint. */
  public final Intracomm create(Group group) throws MPIException {
    int[] ranks = ranksOf(group);
    int position = group.getRank();
    return split(position == MPI.UNDEFINED ? MPI.UNDEFINED : ranks[0], position);
  }

  /** Returns a communicator of a group. Only its members call it; the tag is not used. */
  public final Intracomm createGroup(Group group, int tag) throws MPIException {
    int[] ranks = ranksOf(group);
    return new Intracomm(group.getRank() == MPI.UNDEFINED ? null : context().subgroup(ranks));
  }

  private int[] ranksOf(Group group) {
    return context().guard(() -> group.ranksIn(getGroup()));
  }

  /** Returns a communicator of the first ranks, laid out on a grid in row-major order. */
  public final CartComm createCart(int[] dims, boolean[] periods, boolean reorder)
      throws MPIException {
    Grid grid = context().guard(() -> new Grid(dims, periods));
    return new CartComm(firstRanks(grid.size), grid);
  }

  /**
   * Returns a communicator of the first ranks, as the nodes of a graph.
   *
   * @param index for each node, the number of neighbours of it and of all nodes before it
   * @param edges the neighbours of each node in turn
   */
  public final GraphComm createGraph(int[] index, int[] edges, boolean reorder)
      throws MPIException {
    GraphParms graph = context().guard(() -> new GraphParms(index, edges));
    return new GraphComm(firstRanks(index.length), graph, null);
  }

  /** Returns a communicator with a weighted graph, of which any rank may give any edges. */
  public final GraphComm createDistGraph(
      int[] sources, int[] degrees, int[] destinations, int[] weights, Info info, boolean reorder)
      throws MPIException {
    return withEdges(
        () -> DistGraphNeighbors.collect(context(), sources, degrees, destinations, weights));
  }

  /** Returns a communicator with an unweighted graph, of which any rank may give any edges. */
  public final GraphComm createDistGraph(
      int[] sources, int[] degrees, int[] destinations, Info info, boolean reorder)
      throws MPIException {
    return withEdges(
        () -> DistGraphNeighbors.collect(context(), sources, degrees, destinations, null));
  }

  /** Returns a communicator with a weighted graph, of which each rank gives its own edges. */
  public final GraphComm createDistGraphAdjacent(
      int[] sources,
      int[] sourceWeights,
      int[] destinations,
      int[] destWeights,
      Info info,
      boolean reorder)
      throws MPIException {
    return withEdges(
        () -> new DistGraphNeighbors(getSize(), sources, sourceWeights, destinations, destWeights));
  }

  /** Returns a communicator with an unweighted graph, of which each rank gives its own edges. */
  public final GraphComm createDistGraphAdjacent(
      int[] sources, int[] destinations, Info info, boolean reorder) throws MPIException {
    return withEdges(() -> new DistGraphNeighbors(getSize(), sources, null, destinations, null));
  }

  private GraphComm withEdges(Supplier<DistGraphNeighbors> edges) {
    DistGraphNeighbors own = context().guard(edges);
    return new GraphComm(context().duplicate(), null, own);
  }

  private @Nullable Context firstRanks(int nodes) {
    return context().split(rankAmong(nodes) == MPI.UNDEFINED ? MPI.UNDEFINED : 0, getRank());
  }

  /** Returns this rank's number in a topology of that many nodes, or {@link MPI#UNDEFINED}. */
  final int rankAmong(int nodes) {
    if (nodes > getSize()) {
      throw context()
          .raise(
              new MPIException(
                  MPI.ERR_ARG,
                  "the topology has "
                      + nodes
                      + " nodes, but the communicator only "
                      + getSize()
                      + " ranks"));
    }
    return getRank() < nodes ? getRank() : MPI.UNDEFINED;
  }

  /** mpiJava's form of {@link #split}. */
  public @Nullable Intracomm Split(int colour, int key) throws MPIException {
    Intracomm part = split(colour, key);
    return part.isNull() ? null : part;
  }

  /** mpiJava's name for {@link #create}. */
  public Intracomm Create(Group group) throws MPIException {
    Intracomm part = create(group);
    part.createdFrom = group.incl(IntStream.range(0, group.getSize()).toArray());
    return part;
  }

  /** mpiJava's form of {@link #createCart}. */
  public @Nullable Cartcomm Create_cart(int[] dims, boolean[] periods, boolean reorder)
      throws MPIException {
    CartComm made = createCart(dims, periods, reorder);
    return made.isNull() ? null : new Cartcomm(made.context(), made.grid);
  }

  /** mpiJava's form of {@link #createGraph}. */
  public @Nullable Graphcomm Create_graph(int[] index, int[] edges, boolean reorder)
      throws MPIException {
    GraphComm made = createGraph(index, edges, reorder);
    return made.isNull() ? null : new Graphcomm(made.context(), made.getDims());
  }
}
