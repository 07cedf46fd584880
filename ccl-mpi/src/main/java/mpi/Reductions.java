package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.nio.Buffer;
import java.util.List;
import mpi.Collective.Kind;

/** Turns the arguments of a reduction into what this rank sends and receives. */
final class Reductions {
  private Reductions() {}

  /** Runs an all-reduce. The usual one goes straight to ccl, since programs make it in loops. */
  @SuppressWarnings("ReferenceEquality")
  static void allReduce(Context context, Region in, Region out, Datatype type, Op op) {
    Reduction reduction = reduction(context, op, type, in, out);
    if (!in.isDirect()
        || !(in == out || out.isDirect())
        || in.layout().holdsObjects()
        || !tryDirect(context, reduction.cclType, reduction.cclOp, in, out)) {
      new Collective(context, Kind.ALLREDUCE, List.of(in), List.of(out), reduction, 0).run();
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private static <T> boolean tryDirect(
      Context context, DataType<T> type, ReduceOp op, Region in, Region out) {
    try {
      DeviceBuffer<T> from = in.view(type);
      context.ccl.allReduce(from, in == out ? from : out.view(type), op);
      Detached.concludeFreed();
      return true;
    } catch (IllegalArgumentException | IllegalStateException refused) {
      return false;
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  /** Returns an all-reduce or a scan. */
  static Collective onEveryRank(
      Kind kind, TypedBuffer send, TypedBuffer receive, int count, Op op) {
    boolean unused = kind == Kind.EXSCAN && send.context().rank == 0;
    Region in = send.items(count);
    return of(send, kind, List.of(in), unused ? in : receive.items(count), op);
  }

  static Collective reduce(TypedBuffer send, TypedBuffer receive, int count, Op op, int root) {
    Region in = send.items(count);
    List<Region> out = send.isRoot(root) ? List.of(receive.items(count)) : List.of();
    Reduction reduction =
        reduction(send.context(), op, send.type(), in, out.isEmpty() ? in : out.getFirst());
    return new Collective(send.context(), Kind.REDUCE, List.of(in), out, reduction, root);
  }

  static Collective reduceScatter(TypedBuffer send, TypedBuffer receive, int[] counts, Op op) {
    List<Region> in = send.adjacentBlocks(counts);
    return of(send, Kind.REDUCE_SCATTER, in, receive.items(counts[send.context().rank]), op);
  }

  static Collective reduceScatterBlock(TypedBuffer send, TypedBuffer receive, int count, Op op) {
    return of(
        send,
        Kind.REDUCE_SCATTER_BLOCK,
        List.of(send.forAllRanks(count)),
        receive.items(count),
        op);
  }

  private static Collective of(TypedBuffer send, Kind kind, List<Region> in, Region out, Op op) {
    Reduction reduction = reduction(send.context(), op, send.type(), in.getFirst(), out);
    return new Collective(send.context(), kind, in, List.of(out), reduction, 0);
  }

  @SuppressWarnings("ReferenceEquality")
  private static Reduction reduction(Context context, Op op, Datatype type, Region in, Region out) {
    try {
      checkOrder(in.buffer());
      if (out != in) {
        checkOrder(out.buffer());
      }
      return op.on(type);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }

  private static void checkOrder(Object buffer) {
    if (buffer instanceof Buffer && Memory.isSwapped(buffer)) {
      throw new MPIException(
          MPI.ERR_BUFFER,
          "a reduction needs an NIO buffer in native byte order: make it with MPI.newDoubleBuffer"
              + " or the like, or call order(ByteOrder.nativeOrder()) before making the view");
    }
  }
}
