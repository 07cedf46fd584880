package io.ccl.backend.nccl.collectives;

/** Work for NCCL, in one or more pieces. */
interface NcclOperation {
  /** Returns whether a piece has yet to be launched. */
  boolean hasMore();

  /** Returns whether pieces pass through scratch memory, so that each must wait for the last. */
  boolean isStaged();

  /** Stages the next piece's input and issues its calls on a {@code cudaStream_t}. */
  void launch(long stream);

  /** Brings the output of the piece that has just completed out of scratch memory. */
  void collect();

  /** Lets go of all memory, once nothing on the card uses it. */
  void release();
}
