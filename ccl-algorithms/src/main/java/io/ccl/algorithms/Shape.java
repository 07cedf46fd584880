package io.ccl.algorithms;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a plan depends on in a call. Everything but {@code inPlace} is equal on all ranks.
 *
 * @param type any type, for a barrier
 * @param count the elements in one block, unless there are counts
 * @param counts the elements in each rank's block, for an uneven all-gather, reduce-scatter, gather
 *     or scatter; otherwise empty. Blocks lie end to end
 * @param inPlace whether input and output are the same range, or the shorter is this rank's block
 *     of the longer
 */
public record Shape(
    Collective collective,
    DataType<?> type,
    @Nullable ReduceOp op,
    long count,
    List<Long> counts,
    int root,
    boolean inPlace) {}
