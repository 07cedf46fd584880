package io.ccl.algorithms;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The properties of a call that its plan depends on. Everything but {@code offsets} and {@code
 * inPlace} is equal on all ranks.
 *
 * @param type the element type; for a barrier, any
 * @param count the elements in one block, if {@code counts} is empty
 * @param counts the elements in each rank's block, for an uneven all-gather, reduce-scatter, gather
 *     or scatter; otherwise empty
 * @param offsets where each of those blocks starts on this rank, or empty if they lie end to end
 * @param inPlace whether input and output are the same range, or the shorter is this rank's block
 *     of the longer
 */
public record Shape(
    Collective collective,
    DataType<?> type,
    @Nullable ReduceOp op,
    long count,
    List<Long> counts,
    List<Long> offsets,
    int root,
    boolean inPlace) {

  /** Makes the shape of a call whose blocks lie end to end. */
  public Shape(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      List<Long> counts,
      int root,
      boolean inPlace) {
    this(collective, type, op, count, counts, List.of(), root, inPlace);
  }
}
