package mpi;

import io.ccl.AsyncCommunicator;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.List;
import java.util.Objects;

/** Runs a collective on primitive data as the ccl call of the same meaning. */
final class DataCollective<T> {
  private final Collective call;
  private final Operand<T> in;
  private final Operand<T> out;
  private final boolean discardsOutput;

  /** With {@code copy}, ccl is given none of the program's memory. */
  DataCollective(Collective call, DataType<T> type, boolean copy) {
    this.call = call;
    boolean scatters =
        call.kind() == Collective.Kind.REDUCE_SCATTER
            || call.kind() == Collective.Kind.REDUCE_SCATTER_BLOCK;
    // ccl takes a reduce-scatter's blocks end to end, and its result in place in the rank's own.
    boolean padded = scatters && !call.in().getFirst().layout().isContiguous(2);
    boolean inPlace = scatters && sharesBuffer(call.in(), call.out().getFirst());
    // MPI leaves rank 0's output unchanged, where ccl writes the operator's identity.
    discardsOutput = call.kind() == Collective.Kind.EXSCAN && call.context().rank == 0;
    for (int i = 0; i < call.out().size() && !discardsOutput; i++) {
      call.out().get(i).checkWritable();
    }
    in = new Operand<>(type, call.in(), copy || padded).load();
    out = new Operand<>(type, call.out(), copy || inPlace || discardsOutput);
  }

  @SuppressWarnings("ReferenceEquality")
  private static boolean sharesBuffer(List<Region> blocks, Region other) {
    for (Region block : blocks) {
      if (block.buffer() == other.buffer()) {
        return true;
      }
    }
    return false;
  }

  void run() {
    Communicator ccl = call.context().ccl;
    DeviceBuffer<T> from = in.buffer;
    DeviceBuffer<T> to = out.buffer;
    int root = call.root();
    switch (call.kind()) {
      case BCAST -> ccl.broadcast(ccl.rank() == root ? from : to, root);
      case GATHER -> ccl.gather(from, to, root);
      case GATHERV -> ccl.gather(from, to, out.counts, out.offsets, root);
      case SCATTER -> ccl.scatter(from, to, root);
      case SCATTERV -> ccl.scatter(from, to, in.counts, in.offsets, root);
      case ALLGATHER -> ccl.allGather(from, to);
      case ALLGATHERV -> ccl.allGather(from, to, out.counts, out.offsets);
      case ALLTOALL -> ccl.allToAll(from, to);
      case ALLTOALLV -> ccl.allToAll(from, in.counts, in.offsets, to, out.counts, out.offsets);
      case REDUCE -> ccl.reduce(from, to, op(), root);
      case ALLREDUCE -> ccl.allReduce(from, to, op());
      case REDUCE_SCATTER -> ccl.reduceScatter(from, to, in.counts, op());
      case REDUCE_SCATTER_BLOCK -> ccl.reduceScatter(from, to, op());
      case SCAN -> ccl.scan(from, to, op());
      case EXSCAN -> ccl.exclusiveScan(from, to, op());
    }
    store();
  }

  Operation start() {
    AsyncCommunicator ccl = call.context().ccl.async();
    DeviceBuffer<T> from = in.buffer;
    DeviceBuffer<T> to = out.buffer;
    int root = call.root();
    io.ccl.Request request =
        switch (call.kind()) {
          case BCAST -> ccl.broadcast(call.context().rank == root ? from : to, root);
          case GATHER -> ccl.gather(from, to, root);
          case GATHERV -> ccl.gather(from, to, out.counts, out.offsets, root);
          case SCATTER -> ccl.scatter(from, to, root);
          case SCATTERV -> ccl.scatter(from, to, in.counts, in.offsets, root);
          case ALLGATHER -> ccl.allGather(from, to);
          case ALLGATHERV -> ccl.allGather(from, to, out.counts, out.offsets);
          case ALLTOALL -> ccl.allToAll(from, to);
          case ALLTOALLV -> ccl.allToAll(from, in.counts, in.offsets, to, out.counts, out.offsets);
          case REDUCE -> ccl.reduce(from, to, op(), root);
          case ALLREDUCE -> ccl.allReduce(from, to, op());
          case REDUCE_SCATTER -> ccl.reduceScatter(from, to, in.counts, op());
          case REDUCE_SCATTER_BLOCK -> ccl.reduceScatter(from, to, op());
          case SCAN -> ccl.scan(from, to, op());
          case EXSCAN -> ccl.exclusiveScan(from, to, op());
        };
    return new Operation(
        call.context(),
        List.of(request),
        () -> {
          store();
          return Status.empty();
        });
  }

  private void store() {
    if (!discardsOutput) {
      out.store();
    }
  }

  private ReduceOp op() {
    return Objects.requireNonNull(call.reduction()).cclOp;
  }
}
