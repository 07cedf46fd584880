package mpi;

import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/** The scans of {@link Intracomm}. */
abstract class ScanMethods extends MpiJavaCollectiveMethods {
  ScanMethods(@Nullable Context context) {
    super(context);
  }

  /** Gives rank i the reduction over ranks 0 to i. */
  public void scan(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    Reductions.onEveryRank(
            Collective.Kind.SCAN, typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op)
        .run();
  }

  /** Starts {@link #scan(Object, Object, int, Datatype, Op)}. */
  public Request iScan(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    return Reductions.onEveryRank(
            Collective.Kind.SCAN, typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op)
        .start();
  }

  /** Scans in place. */
  public void scan(@Nullable Object buf, int count, Datatype type, Op op) throws MPIException {
    Reductions.onEveryRank(
            Collective.Kind.SCAN, typed(buf, 0, type), typed(buf, 0, type), count, op)
        .run();
  }

  /** Starts {@link #scan(Object, int, Datatype, Op)}. */
  public Request iScan(@Nullable Buffer buf, int count, Datatype type, Op op) throws MPIException {
    return Reductions.onEveryRank(
            Collective.Kind.SCAN, typed(buf, 0, type), typed(buf, 0, type), count, op)
        .start();
  }

  /** Gives rank i the reduction over ranks 0 to i - 1. Rank 0's receive buffer is unchanged. */
  public void exScan(
      @Nullable Object sendbuf, @Nullable Object recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    Reductions.onEveryRank(
            Collective.Kind.EXSCAN, typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op)
        .run();
  }

  /** Starts {@link #exScan(Object, Object, int, Datatype, Op)}. */
  public Request iExScan(
      @Nullable Buffer sendbuf, @Nullable Buffer recvbuf, int count, Datatype type, Op op)
      throws MPIException {
    return Reductions.onEveryRank(
            Collective.Kind.EXSCAN, typed(sendbuf, 0, type), typed(recvbuf, 0, type), count, op)
        .start();
  }

  /** Scans exclusively in place. Rank 0's buffer is unchanged. */
  public void exScan(@Nullable Object buf, int count, Datatype type, Op op) throws MPIException {
    Reductions.onEveryRank(
            Collective.Kind.EXSCAN, typed(buf, 0, type), typed(buf, 0, type), count, op)
        .run();
  }

  /** Starts {@link #exScan(Object, int, Datatype, Op)}. */
  public Request iExScan(@Nullable Buffer buf, int count, Datatype type, Op op)
      throws MPIException {
    return Reductions.onEveryRank(
            Collective.Kind.EXSCAN, typed(buf, 0, type), typed(buf, 0, type), count, op)
        .start();
  }
}
