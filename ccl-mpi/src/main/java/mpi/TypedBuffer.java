package mpi;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A buffer and a datatype as a collective gets them. They are checked only on ranks that use them.
 */
record TypedBuffer(Context context, @Nullable Object buffer, int offset, Datatype type) {
  Region items(long count) {
    return items(0, count);
  }

  /** Returns the items that start {@code displacement} extents into the buffer. */
  Region items(long displacement, long count) {
    try {
      Layout layout = Datatype.layoutOf(type);
      return Region.of(
          buffer, offset, Math.multiplyExact(displacement, layout.extent), count, layout);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Returns {@code count} items for each rank, as one region. */
  Region forAllRanks(int count) {
    return items(count < 0 ? count : (long) count * context.size);
  }

  /** Returns this rank's block of {@link #forAllRanks}. */
  Region ownBlock(int count) {
    return items((long) count * context.rank, count);
  }

  List<Region> equalBlocks(int count, int blocks) {
    List<Region> regions = new ArrayList<>(blocks);
    for (int i = 0; i < blocks; i++) {
      regions.add(items((long) count * i, count));
    }
    return regions;
  }

  List<Region> blocks(int @Nullable [] counts, int @Nullable [] displacements, int blocks) {
    int[] lengths = entries(counts, blocks, "the array of counts");
    int[] starts = entries(displacements, blocks, "the array of displacements");
    List<Region> regions = new ArrayList<>(blocks);
    for (int i = 0; i < blocks; i++) {
      regions.add(items(starts[i], lengths[i]));
    }
    return regions;
  }

  /** Returns a block for each rank, end to end. */
  List<Region> adjacentBlocks(int[] counts) {
    int[] lengths = entries(counts, context.size, "the array of counts");
    List<Region> regions = new ArrayList<>(context.size);
    long start = 0;
    for (int rank = 0; rank < context.size; rank++) {
      regions.add(items(start, lengths[rank]));
      start += lengths[rank];
    }
    return regions;
  }

  boolean isRoot(int root) {
    try {
      return context.rank == Checks.index(root, context.size, "the root", MPI.ERR_ROOT);
    } catch (MPIException e) {
      throw context.raise(e);
    }
  }

  private int[] entries(int @Nullable [] array, int needed, String name) {
    int[] given = array == null ? new int[0] : array;
    try {
      Checks.length(given.length, needed, name);
    } catch (MPIException e) {
      throw context.raise(e);
    }
    return given;
  }
}
