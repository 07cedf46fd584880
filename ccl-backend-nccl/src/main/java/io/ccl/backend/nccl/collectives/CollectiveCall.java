package io.ccl.backend.nccl.collectives;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclAbi;
import io.ccl.backend.nccl.cuda.StreamOrder;
import io.ccl.spi.Collective;
import io.ccl.spi.DeviceMemory;
import org.jspecify.annotations.Nullable;

/**
 * One collective that NCCL runs. A large call is cut into pieces, so that host memory can be staged
 * through bounded scratch memory. A rank cannot know whether another rank is staging, so all ranks
 * cut in the same way.
 *
 * <p>If a buffer has one block for each rank, a piece of it is not contiguous. It is then issued as
 * an NCCL group with one call for each block.
 */
final class CollectiveCall implements NcclOperation {
  // NCCL is fastest on addresses that are multiples of this.
  private static final long ALIGNMENT = 16;

  private final NcclComm communicator;
  private final Nccl nccl;
  private final Reductions reductions;
  private final int rank;
  private final int size;
  private final long pieceBytes;
  private final Operand in;
  private final Operand out;
  private final Runnable issuePiece = this::issuePiece;
  private final Runnable issueBlocks = this::issueBlocks;

  private Collective collective = Collective.BARRIER;
  private DataType<?> type = DataType.INT8;
  private @Nullable ReduceOp op;
  private int root;
  private long blockBytes;
  private long step;
  private long launched;

  // These describe the piece that is being issued.
  private long bytes;
  private long stream;
  private int operator;

  CollectiveCall(NcclComm communicator, int rank, int size, long pieceBytes) {
    this.communicator = communicator;
    this.nccl = communicator.nccl;
    this.reductions = communicator.reductions;
    this.rank = rank;
    this.size = size;
    this.pieceBytes = pieceBytes;
    this.in = new Operand(communicator.rank);
    this.out = new Operand(communicator.rank);
  }

  static boolean isNative(
      Collective collective, DataType<?> type, @Nullable ReduceOp op, int ranks) {
    return switch (collective) {
      case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> op != null && Reductions.isNative(type, op, ranks);
      case BROADCAST, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER -> true;
      default -> false;
    };
  }

  void describe(
      Collective collective, DataType<?> type, @Nullable ReduceOp op, long count, int root) {
    this.collective = collective;
    this.type = type;
    this.op = op;
    this.root = root;
    this.blockBytes = count * type.byteSize();
    this.launched = 0;
    long share = pieceBytes / Math.max(inputBlocks(), outputBlocks());
    this.step = blockBytes <= share ? blockBytes : Math.max(1, share / ALIGNMENT) * ALIGNMENT;
  }

  void bind(
      @Nullable DeviceMemory input,
      long inputOffset,
      @Nullable DeviceMemory output,
      long outputOffset) {
    // A broadcast has one buffer: it is the input on the root, and the output elsewhere.
    boolean isBroadcast = collective == Collective.BROADCAST;
    in.set(isBroadcast && rank != root ? null : input, inputOffset, inputBlocks(), blockBytes);
    out.set(isBroadcast && rank == root ? null : output, outputOffset, outputBlocks(), blockBytes);
    if (collective == Collective.ALL_TO_ALL) {
      in.separateFrom(out);
    }
  }

  @Override
  public @Nullable StreamOrder order() {
    return isStaged() ? null : in.order() != null ? in.order() : out.order();
  }

  @Override
  public boolean hasMore() {
    return launched < blockBytes;
  }

  @Override
  public boolean isStaged() {
    return in.isStaged() || out.isStaged();
  }

  @Override
  public void launch(long stream) {
    stage(stream);
    if (isStaged()) {
      communicator.rank.queue().synchronize();
    }
    communicator.issue(issuePiece);
  }

  /** Selects the next piece, and starts copying its input into scratch memory if it is staged. */
  void stage(long stream) {
    this.stream = stream;
    bytes = Math.min(step, blockBytes - launched);
    boolean inOrder = order() != null;
    in.select(launched, bytes, inOrder);
    out.select(launched, bytes, inOrder);
    launched += bytes;
    in.load();
  }

  @Override
  public void collect() {
    out.store();
  }

  @Override
  public void release() {
    in.release();
    out.release();
  }

  private int inputBlocks() {
    return switch (collective) {
      case REDUCE_SCATTER, ALL_TO_ALL, SCATTER -> size;
      default -> 1;
    };
  }

  private int outputBlocks() {
    return switch (collective) {
      case ALL_GATHER, ALL_TO_ALL, GATHER -> size;
      default -> 1;
    };
  }

  /** Makes the NCCL calls of the selected piece. Call it inside {@link NcclComm#issue}. */
  void issuePiece() {
    operator = op == null ? NcclAbi.NONE : reductions.operator(type, op);
    if (needsGroup()) {
      nccl.group(issueBlocks);
      return;
    }
    long comm = communicator.handle();
    long from = in.address(0);
    long to = out.address(0);
    long count = bytes / type.byteSize();
    int code = NcclAbi.type(type);
    switch (collective) {
      case ALL_REDUCE -> nccl.allReduce(from, to, count, code, operator, comm, stream);
      case REDUCE -> nccl.reduce(from, to, count, code, operator, root, comm, stream);
      case REDUCE_SCATTER -> nccl.reduceScatter(from, to, count, code, operator, comm, stream);
      case BROADCAST -> {
        long data = rank == root ? from : to;
        nccl.broadcast(data, data, bytes, root, comm, stream);
      }
      case ALL_GATHER -> nccl.allGather(from, to, bytes, comm, stream);
      case ALL_TO_ALL -> nccl.allToAll(from, to, bytes, comm, stream);
      // NCCL_CHECK_POINTERS=1 checks even the buffer that only the root uses.
      case GATHER -> nccl.gather(from, rank == root ? to : from, bytes, root, comm, stream);
      case SCATTER -> nccl.scatter(rank == root ? from : to, to, bytes, root, comm, stream);
      default -> throw new IllegalArgumentException("NCCL has no " + collective.methodName());
    }
  }

  private boolean needsGroup() {
    boolean cut = bytes < blockBytes;
    return switch (collective) {
      case ALL_GATHER, REDUCE_SCATTER -> cut;
      case ALL_TO_ALL, GATHER, SCATTER -> cut || nccl.version() < NcclAbi.HAS_ALL_TO_ALL;
      default -> false;
    };
  }

  private void issueBlocks() {
    long comm = communicator.handle();
    for (int peer = 0; peer < size; peer++) {
      long from = in.address(inputBlocks() == 1 ? 0 : peer);
      long to = out.address(outputBlocks() == 1 ? 0 : peer);
      switch (collective) {
        case ALL_GATHER -> nccl.broadcast(from, to, bytes, peer, comm, stream);
        case REDUCE_SCATTER -> {
          long count = bytes / type.byteSize();
          nccl.reduce(from, to, count, NcclAbi.type(type), operator, peer, comm, stream);
        }
        default -> {
          if (moves(rank, peer)) {
            nccl.send(from, bytes, peer, comm, stream);
          }
          if (moves(peer, rank)) {
            nccl.receive(to, bytes, peer, comm, stream);
          }
        }
      }
    }
  }

  private boolean moves(int source, int destination) {
    return switch (collective) {
      case GATHER -> destination == root;
      case SCATTER -> source == root;
      default -> true;
    };
  }
}
