package io.ccl.backend.nccl.collectives;

import io.ccl.backend.nccl.cuda.StreamOrder;
import org.jspecify.annotations.Nullable;

/** Work for NCCL, in one or more pieces. */
interface NcclOperation {
  /** Returns whether a piece has yet to be launched. */
  boolean hasMore();

  /**
   * Returns whether pieces pass through scratch memory, so that each must wait for the one before.
   */
  boolean isStaged();

  /**
   * Returns the caller's stream if the whole operation can be enqueued on it, and otherwise null.
   */
  @Nullable StreamOrder order();

  /** Stages the next piece's input and issues its calls on a {@code cudaStream_t}. */
  void launch(long stream);

  /** Copies the output of the piece that has just completed out of scratch memory. */
  void collect();

  /** Releases its memory. Call it only once nothing on the GPU uses that memory. */
  void release();
}
