package mpi;

import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/** The reductions of {@link Comm}. An operator that does not commute is applied in rank order. */
abstract class ReductionMethods extends CollectiveMethods {
  ReductionMethods(@Nullable Context context) {
    super(context);
  }

  /** Reduces item by item into the root's receive buffer, which other ranks ignore. */
  public void reduce(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int count, Datatype type, Op op, int root)
      throws MPIException {
    Reductions.reduce(typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op, root).run();
  }

  /** Starts {@link #reduce(Object, Object, int, Datatype, Op, int)}. */
  public Request iReduce(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int count, Datatype type, Op op, int root)
      throws MPIException {
    return Reductions.reduce(typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op, root)
        .start();
  }

  /** Reduces into the root's buffer, in place. Other ranks' buffers are unchanged. */
  public void reduce(@Nullable Object buf, int count, Datatype type, Op op, int root)
      throws MPIException {
    Reductions.reduce(typed(buf, 0, type), typed(buf, 0, type), count, op, root).run();
  }

  /** Starts {@link #reduce(Object, int, Datatype, Op, int)}. */
  public Request iReduce(@Nullable Buffer buf, int count, Datatype type, Op op, int root)
      throws MPIException {
    return Reductions.reduce(typed(buf, 0, type), typed(buf, 0, type), count, op, root).start();
  }

  /** Reduces item by item into the receive buffer of every rank. */
  public void allReduce(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    Reductions.allReduce(
        context(), region(sendbuf, 0, count, type), region(recvbuf, 0, count, type), type, op);
  }

  /** Reduces item by item on every rank, in place. */
  public void allReduce(@Nullable Object buf, int count, Datatype type, Op op) throws MPIException {
    Region data = region(buf, 0, count, type);
    Reductions.allReduce(context(), data, data, type, op);
  }

  /** Starts {@link #allReduce(Object, Object, int, Datatype, Op)}. */
  public Request iAllReduce(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    return Reductions.onEveryRank(
            Collective.Kind.ALLREDUCE, typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op)
        .start();
  }

  /** Starts {@link #allReduce(Object, int, Datatype, Op)}. */
  public Request iAllReduce(@Nullable Buffer buf, int count, Datatype type, Op op)
      throws MPIException {
    return iAllReduce(buf, buf, count, type, op);
  }

  /** Reduces, and gives rank i the next {@code recvcounts[i]} items of the result. */
  public void reduceScatter(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int[] recvcounts, Datatype type, Op op)
      throws MPIException {
    Reductions.reduceScatter(typed(sendbuf, 0, type), typed(recvbuf, 0, type), recvcounts, op)
        .run();
  }

  /** Starts {@link #reduceScatter(Object, Object, int[], Datatype, Op)}. */
  public Request iReduceScatter(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int[] recvcounts, Datatype type, Op op)
      throws MPIException {
    return Reductions.reduceScatter(
            typed(sendbuf, 0, type), typed(recvbuf, 0, type), recvcounts, op)
        .start();
  }

  /**
   * Reduces and scatters in place: this rank's part of the result goes to the start of the buffer.
   */
  public void reduceScatter(@Nullable Object buf, int[] counts, Datatype type, Op op)
      throws MPIException {
    Reductions.reduceScatter(typed(buf, 0, type), typed(buf, 0, type), counts, op).run();
  }

  /** Starts {@link #reduceScatter(Object, int[], Datatype, Op)}. */
  public Request iReduceScatter(@Nullable Buffer buf, int[] counts, Datatype type, Op op)
      throws MPIException {
    return Reductions.reduceScatter(typed(buf, 0, type), typed(buf, 0, type), counts, op).start();
  }

  /** Reduces, and gives each rank the next {@code recvcount} items of the result. */
  public void reduceScatterBlock(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int recvcount, Datatype type, Op op)
      throws MPIException {
    Reductions.reduceScatterBlock(typed(sendbuf, 0, type), typed(recvbuf, 0, type), recvcount, op)
        .run();
  }

  /** Starts {@link #reduceScatterBlock(Object, Object, int, Datatype, Op)}. */
  public Request iReduceScatterBlock(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int recvcount, Datatype type, Op op)
      throws MPIException {
    return Reductions.reduceScatterBlock(
            typed(sendbuf, 0, type), typed(recvbuf, 0, type), recvcount, op)
        .start();
  }

  /**
   * Reduces and scatters equal blocks in place: this rank's block goes to the start of the buffer.
   */
  public void reduceScatterBlock(@Nullable Object buf, int count, Datatype type, Op op)
      throws MPIException {
    Reductions.reduceScatterBlock(typed(buf, 0, type), typed(buf, 0, type), count, op).run();
  }

  /** Starts {@link #reduceScatterBlock(Object, int, Datatype, Op)}. */
  public Request iReduceScatterBlock(@Nullable Buffer buf, int count, Datatype type, Op op)
      throws MPIException {
    return Reductions.reduceScatterBlock(typed(buf, 0, type), typed(buf, 0, type), count, op)
        .start();
  }

  /** Sets each item of {@code inOutBuf} to {@code inBuf} op {@code inOutBuf}. It needs no peer. */
  public static void reduceLocal(
      @Nullable Object inBuf, @Nullable Object inOutBuf, int count, Datatype type, Op op)
      throws MPIException {
    op.on(type)
        .reduceLocally(Region.of(inBuf, 0, count, type), Region.of(inOutBuf, 0, count, type));
  }
}
