package mpi;

import java.util.Arrays;

/** A graph, as {@link Intracomm#createGraph} takes it. */
public final class GraphParms {
  /** For each node, the number of neighbours of it and of all nodes before it. */
  public int[] index;

  /** The neighbours of each node in turn. */
  public int[] edges;

  /** Makes a graph with no nodes. */
  public GraphParms() {
    this(new int[0], new int[0]);
  }

  GraphParms(int[] index, int[] edges) {
    int total = 0;
    for (int end : index) {
      Checks.notNegative((long) end - total, "a node's number of neighbours", MPI.ERR_ARG);
      total = end;
    }
    Checks.length(edges.length, total, "the array of edges");
    this.index = index.clone();
    this.edges = Arrays.copyOf(edges, total);
    for (int node : this.edges) {
      Checks.index(node, index.length, "a neighbour", MPI.ERR_RANK);
    }
  }

  /** Returns the number of nodes. */
  public int getIndexCount() {
    return index.length;
  }

  /** Returns an entry of {@link #index}. */
  public int getIndex(int i) {
    return index[i];
  }

  /** Returns the length of {@link #edges}. */
  public int getEdgeCount() {
    return edges.length;
  }

  /** Returns an entry of {@link #edges}. */
  public int getEdge(int i) {
    return edges[i];
  }

  int[] neighborsOf(int node) {
    Checks.index(node, index.length, "the rank", MPI.ERR_RANK);
    return Arrays.copyOfRange(edges, node == 0 ? 0 : index[node - 1], index[node]);
  }
}
