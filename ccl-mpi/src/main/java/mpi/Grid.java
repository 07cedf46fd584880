package mpi;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;

/** A Cartesian topology, whose ranks are numbered in row-major order. */
final class Grid {
  final int size;
  private final int[] dims;
  private final boolean[] periods;

  Grid(int[] dims, boolean[] periods) {
    Checks.length(periods.length, dims.length, "the array of periods");
    this.dims = dims.clone();
    this.periods = Arrays.copyOf(periods, dims.length);
    long product = 1;
    for (int length : dims) {
      product *= length;
      if (length < 1 || product > Integer.MAX_VALUE) {
        throw new MPIException(
            MPI.ERR_DIMS,
            "the dimensions "
                + Arrays.toString(dims)
                + " must be positive, with a product below 2^31");
      }
    }
    size = (int) product;
  }

  CartParms describe(int rank) {
    return new CartParms(dims.clone(), periods.clone(), coordinates(rank));
  }

  int[] coordinates(int rank) {
    int rest = Checks.index(rank, size, "the rank", MPI.ERR_RANK);
    int[] coordinates = new int[dims.length];
    for (int d = dims.length - 1; d >= 0; d--) {
      coordinates[d] = rest % dims[d];
      rest /= dims[d];
    }
    return coordinates;
  }

  int rank(int[] coordinates) {
    Checks.length(coordinates.length, dims.length, "the array of coordinates");
    int rank = 0;
    for (int d = 0; d < dims.length; d++) {
      int at =
          periods[d]
              ? Math.floorMod(coordinates[d], dims[d])
              : Checks.index(coordinates[d], dims[d], "coordinate " + d, MPI.ERR_ARG);
      rank = rank * dims[d] + at;
    }
    return rank;
  }

  ShiftParms shift(int rank, int direction, int displacement) {
    Checks.index(direction, dims.length, "the direction", MPI.ERR_DIMS);
    return new ShiftParms(
        step(rank, direction, -(long) displacement), step(rank, direction, displacement));
  }

  private int step(int rank, int direction, long distance) {
    int[] coordinates = coordinates(rank);
    long at = coordinates[direction] + distance;
    if (!periods[direction] && (at < 0 || at >= dims[direction])) {
      return MPI.PROC_NULL;
    }
    coordinates[direction] = Math.floorMod(at, dims[direction]);
    return rank(coordinates);
  }

  Neighbors neighbors(int rank) {
    int[] ranks = new int[2 * dims.length];
    Arrays.setAll(ranks, i -> step(rank, i / 2, i % 2 == 0 ? -1 : 1));
    return new Neighbors(ranks, ranks, true);
  }

  /** Returns the grid of the dimensions that remain. */
  Grid sub(boolean[] remain) {
    Checks.length(remain.length, dims.length, "the array of remaining dimensions");
    int[] kept = IntStream.range(0, dims.length).filter(d -> remain[d]).toArray();
    int[] lengths = new int[kept.length];
    boolean[] periodic = new boolean[kept.length];
    for (int i = 0; i < kept.length; i++) {
      lengths[i] = dims[kept[i]];
      periodic[i] = periods[kept[i]];
    }
    return new Grid(lengths, periodic);
  }

  /** Splits a context of this grid along the dimensions that do not remain. All ranks call it. */
  Context split(Context context, boolean[] remain) {
    int[] corner = coordinates(context.rank);
    Arrays.setAll(corner, d -> remain[d] ? 0 : corner[d]);
    return Objects.requireNonNull(context.split(rank(corner), context.rank));
  }

  /** Fills the zeros of {@code dims} with factors that are as equal as can be, largest first. */
  static void fill(int nodes, int[] dims) {
    int rest = nodes;
    int open = 0;
    boolean possible = nodes > 0;
    for (int length : dims) {
      possible &= length == 0 || (length > 0 && rest % length == 0);
      rest /= Math.max(1, length);
      open += length == 0 ? 1 : 0;
    }
    if (!possible || (open == 0 && rest != 1)) {
      throw new MPIException(
          MPI.ERR_DIMS,
          "no grid of " + nodes + " nodes has the dimensions " + Arrays.toString(dims));
    }
    int[] factors = new int[open];
    factor(rest, rest, factors, 0);
    int next = 0;
    for (int d = 0; d < dims.length; d++) {
      dims[d] = dims[d] == 0 ? factors[next++] : dims[d];
    }
  }

  /** Finds the descending factors, none above {@code most}, that come first in dictionary order. */
  private static boolean factor(int product, int most, int[] factors, int from) {
    int left = factors.length - from;
    if (product == 1 || left == 0) {
      Arrays.fill(factors, from, factors.length, 1);
      return product == 1;
    }
    int least = Math.max(2, (int) Math.pow(product, 1.0 / left));
    for (long first = least; first <= Math.min(most, product); first++) {
      if (product % first == 0 && factor((int) (product / first), (int) first, factors, from + 1)) {
        factors[from] = (int) first;
        return true;
      }
    }
    return false;
  }
}
