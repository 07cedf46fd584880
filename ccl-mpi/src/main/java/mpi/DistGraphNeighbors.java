package mpi;

import io.ccl.Blocks;
import io.ccl.DeviceBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The edges that end and start at one rank of a distributed graph. */
public final class DistGraphNeighbors {
  private final int[] sources;
  private final int[] sourceWeights;
  private final int[] destinations;
  private final int[] destinationWeights;
  private final boolean weighted;

  DistGraphNeighbors(
      int ranks,
      int[] sources,
      int @Nullable [] sourceWeights,
      int[] destinations,
      int @Nullable [] destinationWeights) {
    this.sources = checkedRanks(sources, ranks);
    this.sourceWeights = checkedWeights(sourceWeights, sources.length);
    this.destinations = checkedRanks(destinations, ranks);
    this.destinationWeights = checkedWeights(destinationWeights, destinations.length);
    weighted = sourceWeights != null;
  }

  /** Sends each edge that this rank knows to its two ends, and returns those that arrive here. */
  static DistGraphNeighbors collect(
      Context context, int[] sources, int[] degrees, int[] destinations, int @Nullable [] weights) {
    Checks.length(degrees.length, sources.length, "the array of degrees");
    long total = 0;
    for (int i = 0; i < sources.length; i++) {
      Checks.notNegative(degrees[i], "a degree", MPI.ERR_ARG);
      total += degrees[i];
    }
    Checks.length(
        destinations.length,
        Checks.toInt(total, "the number of edges"),
        "the array of destinations");
    int[] from = new int[(int) total];
    int edge = 0;
    for (int i = 0; i < sources.length; i++) {
      Arrays.fill(from, edge, edge + degrees[i], sources[i]);
      edge += degrees[i];
    }
    int[] starts = checkedRanks(from, context.size);
    int[] ends = checkedRanks(Arrays.copyOf(destinations, edge), context.size);
    int[] costs = checkedWeights(weights, edge);
    int[][] in = deliver(context, ends, starts, costs);
    int[][] out = deliver(context, starts, ends, costs);
    return new DistGraphNeighbors(
        context.size, in[0], weights == null ? null : in[1], out[0], out[1]);
  }

  /**
   * Sends each edge's other end and weight to its owner, and returns the arrays of both that
   * arrive.
   */
  private static int[][] deliver(Context context, int[] owners, int[] peers, int[] weights) {
    long[] counts = new long[context.size];
    for (int owner : owners) {
      counts[owner] += 2;
    }
    int[] pairs =
        IntStream.range(0, owners.length)
            .boxed()
            .sorted(Comparator.comparingInt(edge -> owners[edge]))
            .flatMapToInt(edge -> IntStream.of(peers[edge], weights[edge]))
            .toArray();
    try (Blocks<Integer> blocks = context.ccl.allToAllVariable(DeviceBuffer.wrap(pairs), counts)) {
      int[] arrived = new int[(int) blocks.data().count()];
      blocks.data().read(arrived);
      int[][] columns = new int[2][arrived.length / 2];
      for (int i = 0; i < arrived.length; i++) {
        columns[i % 2][i / 2] = arrived[i];
      }
      return columns;
    }
  }

  private static int[] checkedRanks(int[] given, int ranks) {
    for (int rank : given) {
      Checks.index(rank, ranks, "the end of an edge", MPI.ERR_RANK);
    }
    return given.clone();
  }

  private static int[] checkedWeights(int @Nullable [] given, int edges) {
    if (given == null) {
      return new int[edges];
    }
    Checks.length(given.length, edges, "the array of weights");
    return Arrays.copyOf(given, edges);
  }

  /** Returns the number of edges that end here. */
  public int getInDegree() {
    return sources.length;
  }

  /** Returns the number of edges that start here. */
  public int getOutDegree() {
    return destinations.length;
  }

  /** Returns whether the graph was given weights. If not, they are all 0. */
  public boolean isWeighted() {
    return weighted;
  }

  /** Returns the rank at which an incoming edge starts. */
  public int getSource(int i) {
    return sources[i];
  }

  /** Returns the weight of an incoming edge. */
  public int getSourceWeight(int i) {
    return sourceWeights[i];
  }

  /** Returns the rank at which an outgoing edge ends. */
  public int getDestination(int i) {
    return destinations[i];
  }

  /** Returns the weight of an outgoing edge. */
  public int getDestinationWeight(int i) {
    return destinationWeights[i];
  }

  Neighbors neighbors() {
    return new Neighbors(sources, destinations, false);
  }
}
