package mpi;

import io.ccl.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of one collective call. Each side is one region, or one for each rank in a call
 * with counts, or none where this rank sends or receives nothing.
 *
 * @param reduction null for a call that only moves data
 */
record Collective(
    Context context,
    Kind kind,
    List<Region> in,
    List<Region> out,
    @Nullable Reduction reduction,
    int root) {
  enum Kind {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN
  }

  /** Runs the call to its end. */
  void run() {
    try {
      if (holdsObjects()) {
        new ObjectCollective(this).run();
      } else {
        DataType<?> type = cclType();
        try {
          new DataCollective<>(this, type, false).run();
        } catch (IllegalArgumentException | IllegalStateException refused) {
          // ccl has sent nothing. It refuses buffers that overlap, or that a pending call uses.
          new DataCollective<>(this, type, true).run();
        }
      }
      Detached.concludeFreed();
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  Request start() {
    try {
      if (holdsObjects()) {
        throw new MPIException(MPI.ERR_TYPE, "a non-blocking collective cannot take MPI.OBJECT");
      }
      DataType<?> type = cclType();
      try {
        return new Request(new DataCollective<>(this, type, false).start());
      } catch (IllegalArgumentException | IllegalStateException refused) {
        return new Request(new DataCollective<>(this, type, true).start());
      }
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  private DataType<?> cclType() {
    return reduction == null ? DataType.INT8 : reduction.cclType;
  }

  private boolean holdsObjects() {
    boolean sends = !in.isEmpty() && in.getFirst().layout().holdsObjects();
    boolean receives = !out.isEmpty() && out.getFirst().layout().holdsObjects();
    if (sends != receives && !in.isEmpty() && !out.isEmpty()) {
      throw new MPIException(
          MPI.ERR_TYPE, "MPI.OBJECT must be both the send type and the receive type, or neither");
    }
    return sends || receives;
  }
}
