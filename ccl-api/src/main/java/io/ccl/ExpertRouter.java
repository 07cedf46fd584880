package io.ccl;

import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;

/**
 * Routes rows to the ranks of their experts and back, for a mixture of experts.
 *
 * {@snippet :
 * try (Dispatch<Float> routed = router.dispatch(tokens, experts, weights)) {
 *   for (int expert = router.firstExpert(); expert < router.endExpert(); expert++) {
 *     runInPlace(expert, routed.rows(expert));
 *   }
 *   routed.combine(routed.rows(), output);
 * }
 * }
 *
 * <p>Experts are divided among the ranks as {@link Communicator#shardCounts} divides elements. A
 * row travels to a rank once, however many of that rank's experts it goes to, and so does its
 * result. Use a router from the thread that makes the communicator's collective calls.
 */
public final class ExpertRouter implements AutoCloseable {
  /** Stands in {@link #dispatch}'s list of experts for a choice that is not used. */
  public static final int NO_EXPERT = -1;

  final Communicator ranks;
  final int width;
  final HostRows outgoing;
  final HostRows incoming;
  final HostRows staging;

  private final int[] rankOfExpert;
  private final int firstExpert;
  private final int endExpert;
  private final Deque<DeviceBuffer<?>> spare = new ArrayDeque<>();
  private final List<DeviceBuffer<?>> allocated = new ArrayList<>();
  private boolean closed;

  private ExpertRouter(Communicator ranks, int experts, int width) {
    this.ranks = ranks;
    this.width = width;
    this.outgoing = new HostRows(ranks);
    this.incoming = new HostRows(ranks);
    this.staging = new HostRows(ranks);
    this.rankOfExpert = new int[experts];
    long[] counts = ranks.shardCounts(experts);
    int first = 0;
    for (int rank = 0, expert = 0; rank < counts.length; rank++) {
      first = rank == ranks.rank() ? expert : first;
      for (int i = 0; i < counts[rank]; i++) {
        rankOfExpert[expert++] = rank;
      }
    }
    this.firstExpert = first;
    this.endExpert = first + (int) counts[ranks.rank()];
  }

  /**
   * Makes a router. All ranks call it, with the same numbers.
   *
   * @param experts the experts of all ranks, from 1 to 2^20; there may be fewer than ranks
   * @param width the elements in a row, from 1 to 2^24
   * @throws MismatchException if the ranks' numbers differ
   */
  public static ExpertRouter open(Communicator communicator, int experts, int width) {
    if (experts < 1 || experts > 1 << 20 || width < 1 || width > 1 << 24) {
      throw new IllegalArgumentException(
          "there are %d experts of width %d, but the limits are 1 to 2^20 and 1 to 2^24"
              .formatted(experts, width));
    }
    // The greatest complement is the complement of the least value.
    int[] most = {experts, width, ~experts, ~width};
    communicator.allReduce(most, ReduceOp.MAX);
    if (most[0] != ~most[2] || most[1] != ~most[3]) {
      throw new MismatchException(
          "ExpertRouter: rank %d has %d experts of width %d, but another rank differs"
              .formatted(communicator.rank(), experts, width));
    }
    return new ExpertRouter(communicator, experts, width);
  }

  /** Returns the first of this rank's experts. */
  public int firstExpert() {
    return firstExpert;
  }

  /** Returns one more than the last of this rank's experts. */
  public int endExpert() {
    return endExpert;
  }

  /**
   * Sends each row to its experts. All ranks call it, each with any number of rows, or none.
   * Several results may be open at once.
   *
   * @param rows the rows, end to end, of any type; the call only reads them
   * @param experts k choices for each row, row by row, each an expert or {@link #NO_EXPERT}
   * @param weights for each choice, the factor of its result in {@link Dispatch#combine}
   * @throws IllegalArgumentException if the lengths do not fit, or a choice is no expert
   */
  public <T> Dispatch<T> dispatch(DeviceBuffer<T> rows, int[] experts, float[] weights) {
    checkOpen();
    int rowCount = checkChoices(rows, experts, weights);
    ExpertRoutes routes = new ExpertRoutes(this, rankOfExpert, rowCount, experts, weights);
    DataType<T> type = rows.type();
    long rowBytes = (long) width * type.byteSize();
    MemorySegment source = HostRows.readable(rows);
    DeviceBuffer<T> sent = outgoing.as(type, (long) routes.remoteRowsSent() * width);
    MemorySegment packed = sent.asSegment();
    for (int i = 0; i < routes.remoteRowsSent(); i++) {
      MemorySegment.copy(source, routes.rowSent(i) * rowBytes, packed, i * rowBytes, rowBytes);
    }
    DeviceBuffer<T> received = incoming.as(type, (long) routes.remoteRowsReceived() * width);
    ranks.allToAll(sent, routes.sendCounts(width), received, routes.receiveCounts(width));

    long count = (long) routes.choices() * width;
    DeviceBuffer<T> storage = take(type, count);
    MemorySegment grouped = (storage.isHost() ? storage : staging.as(type, count)).asSegment();
    MemorySegment arrived = received.asSegment();
    for (int choice = 0; choice < routes.choices(); choice++) {
      MemorySegment from = routes.isOwn(choice) ? source : arrived;
      MemorySegment.copy(
          from,
          routes.origin(choice) * rowBytes,
          grouped,
          routes.place(choice) * rowBytes,
          rowBytes);
    }
    if (!storage.isHost()) {
      storage.write(0, grouped);
    }
    return new Dispatch<>(this, routes, storage);
  }

  /** Frees the router's buffers, and those of its results. It needs no peer. */
  @Override
  public void close() {
    closed = true;
    allocated.forEach(DeviceBuffer::close);
    List.of(outgoing, incoming, staging).forEach(HostRows::close);
  }

  void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the ExpertRouter is closed");
    }
  }

  /**
   * Keeps a result's buffer for a later one, since fresh memory costs a page fault for each page.
   */
  void recycle(DeviceBuffer<?> storage) {
    spare.push(storage);
  }

  @SuppressWarnings("unchecked") // The type is compared.
  private <T> DeviceBuffer<T> take(DataType<T> type, long count) {
    DeviceBuffer<?> old = spare.poll();
    if (old != null && old.type() == type && old.count() >= count) {
      return (DeviceBuffer<T>) old;
    }
    if (old != null) {
      allocated.remove(old);
      old.close();
    }
    DeviceBuffer<T> fresh = ranks.allocate(type, count + count / 4);
    allocated.add(fresh);
    return fresh;
  }

  /** Returns the number of rows. */
  private int checkChoices(DeviceBuffer<?> rows, int[] experts, float[] weights) {
    long rowCount = Objects.requireNonNull(rows, "rows").count() / width;
    if (rows.count() % width != 0) {
      throw new IllegalArgumentException(
          "dispatch: %d elements are no whole number of rows of %d".formatted(rows.count(), width));
    }
    if (weights.length != experts.length
        || (rowCount == 0
            ? experts.length != 0
            : experts.length == 0 || experts.length % rowCount != 0)) {
      throw new IllegalArgumentException(
          "dispatch: there are %d rows, %d choices and %d weights: give each row k choices and k weights"
              .formatted(rowCount, experts.length, weights.length));
    }
    for (int i = 0; i < experts.length; i++) {
      if (experts[i] < NO_EXPERT || experts[i] >= rankOfExpert.length) {
        throw new IllegalArgumentException(
            "dispatch: choice %d is %d, but experts are from 0 to %d"
                .formatted(i, experts[i], rankOfExpert.length - 1));
      }
    }
    return (int) rowCount;
  }
}
