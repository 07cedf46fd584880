package io.ccl;

import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;

/**
 * The rows that {@link ExpertRouter#dispatch} has brought to this rank's experts, and their way
 * home.
 *
 * @param <T> the rows' type
 */
public final class Dispatch<T> implements AutoCloseable {
  private final ExpertRouter router;
  private final ExpertRoutes routes;
  private final DeviceBuffer<T> storage;
  private boolean closed;

  Dispatch(ExpertRouter router, ExpertRoutes routes, DeviceBuffer<T> storage) {
    this.router = router;
    this.routes = routes;
    this.storage = storage;
  }

  /**
   * Returns a row for each choice of one of this rank's experts, in the backend's memory. They are
   * ordered by expert, then by the rank that sent them, and then as that rank had them. The caller
   * may overwrite them, and must not use them after {@link #close}.
   */
  public DeviceBuffer<T> rows() {
    checkOpen();
    return storage.slice(0, (long) routes.choices() * router.width);
  }

  /**
   * Returns the part of {@link #rows()} that goes to one of this rank's experts. It may be empty.
   */
  public DeviceBuffer<T> rows(int expert) {
    return rows()
        .slice((long) firstRow(expert) * router.width, (long) rowCount(expert) * router.width);
  }

  /** Returns how many rows come before those of one of this rank's experts. */
  public int firstRow(int expert) {
    if (expert < router.firstExpert() || expert >= router.endExpert()) {
      throw new IllegalArgumentException(
          "expert %d is not on rank %d, whose experts run from %d up to but not including %d"
              .formatted(expert, router.ranks.rank(), router.firstExpert(), router.endExpert()));
    }
    return routes.expertStarts[expert - router.firstExpert()];
  }

  /** Returns how many rows go to one of this rank's experts. */
  public int rowCount(int expert) {
    int first = firstRow(expert);
    return routes.expertStarts[expert - router.firstExpert() + 1] - first;
  }

  /**
   * Sets each row of {@code out} to the weighted sum of its experts' results, or to zeros if it had
   * no expert. All ranks call it, any number of times. Terms are added in the order of their ranks,
   * and then of the choices. The terms from another rank are added up and rounded there.
   *
   * @param results a row for each of {@link #rows()}, in that order, of a floating-point type
   * @param out a row for each that this rank dispatched; it must not overlap {@code results}
   */
  public <R> void combine(DeviceBuffer<R> results, DeviceBuffer<R> out) {
    checkCombine(results, out);
    DataType<R> type = results.type();
    int width = router.width;
    RowSum sum = RowSum.of(type, width);
    MemorySegment terms = HostRows.readable(results);
    DeviceBuffer<R> sent = router.incoming.as(type, (long) routes.remoteRowsReceived() * width);
    MemorySegment sums = sent.asSegment();
    for (int choice = 0; choice < routes.choices(); choice++) {
      if (!routes.isOwn(choice)) {
        sum.add(terms, routes.place(choice), routes.weight(choice));
        int next = choice + 1;
        if (next == routes.choices()
            || routes.isOwn(next)
            || routes.origin(next) != routes.origin(choice)) {
          sum.moveTo(sums, routes.origin(choice));
        }
      }
    }
    DeviceBuffer<R> received = router.outgoing.as(type, (long) routes.remoteRowsSent() * width);
    // The results go back the way that the rows came.
    long[] sendCounts = routes.receiveCounts(width);
    long[] receiveCounts = routes.sendCounts(width);
    router.ranks.allToAll(sent, sendCounts, received, receiveCounts);
    MemorySegment target = (out.isHost() ? out : router.staging.as(type, out.count())).asSegment();
    addUp(sum, terms, received.asSegment(), target);
    if (!out.isHost()) {
      out.write(target);
    }
  }

  /**
   * Gives the rows' buffer back to the router. It needs no peer, and a second call does nothing.
   */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      router.recycle(storage);
    }
  }

  /** Each rank's sums are in the order of their rows, so one position for each rank suffices. */
  private void addUp(RowSum sum, MemorySegment ownTerms, MemorySegment sums, MemorySegment target) {
    int[] next = routes.sentStarts.clone();
    int own = routes.firstOwnChoice();
    for (int row = 0; row < routes.rows; row++) {
      for (int rank = 0; rank < next.length - 1; rank++) {
        if (rank == router.ranks.rank()) {
          for (; routes.isOwn(own) && routes.origin(own) == row; own++) {
            sum.add(ownTerms, routes.place(own), routes.weight(own));
          }
        } else if (next[rank] < routes.sentStarts[rank + 1] && routes.rowSent(next[rank]) == row) {
          sum.add(sums, next[rank]++, 1);
        }
      }
      sum.moveTo(target, row);
    }
  }

  private void checkCombine(DeviceBuffer<?> results, DeviceBuffer<?> out) {
    checkOpen();
    Buffer<?> terms = Buffer.of(results, "results");
    Buffer<?> target = Buffer.of(out, "out");
    Arguments.sameType(terms, target);
    if (!terms.type().isFloatingPoint()) {
      throw new IllegalArgumentException("combine takes floating-point types, not " + terms.type());
    }
    long width = router.width;
    if (terms.count() != routes.choices() * width || target.count() != routes.rows * width) {
      throw new IllegalArgumentException(
          "combine: results has %d elements and out %d, but they must have %d and %d rows of %d"
              .formatted(terms.count(), target.count(), routes.choices(), routes.rows, width));
    }
    if (terms.overlap(target)) {
      throw new IllegalArgumentException("combine: results and out overlap: use separate buffers");
    }
    target.checkUsable(true);
  }

  private void checkOpen() {
    router.checkOpen();
    if (closed) {
      throw new IllegalStateException("the Dispatch is closed");
    }
  }
}
