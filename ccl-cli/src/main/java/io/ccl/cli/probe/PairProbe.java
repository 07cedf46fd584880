package io.ccl.cli.probe;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.util.Arrays;

/** Measures the link to one peer, which makes the same calls at the same time. */
final class PairProbe implements AutoCloseable {
  private static final int MOST_ROUND_TRIPS = 100_000;
  private static final int FIRST_BYTES = 256 << 10;
  private static final int MOST_BYTES = 32 << 20;
  private static final int LEAST_SAMPLES = 3;

  private final Communicator world;
  private final long nanos;
  private final DeviceBuffer<Byte> block;

  /** What the rank that leads a measurement tells the other: the next size, or 0 to stop. */
  private final int[] next = new int[1];

  private final DeviceBuffer<Integer> control = DeviceBuffer.wrap(next);

  PairProbe(Communicator world, int millis, boolean measures) {
    this.world = world;
    this.nanos = millis * 1_000_000L;
    this.block = world.allocate(DataType.INT8, measures ? MOST_BYTES : 0);
  }

  /**
   * Returns half the median round trip of a short message on the lower rank, and 0 on the other.
   */
  double latencyMicros(int peer) {
    if (peer < world.rank()) {
      while (listen(peer) > 0) {
        tell(peer, 1);
      }
      return 0;
    }
    long[] times = new long[MOST_ROUND_TRIPS];
    int count = 0;
    for (long start = System.nanoTime();
        count < times.length && (count < 2 * LEAST_SAMPLES || System.nanoTime() - start < nanos);
        count++) {
      long before = System.nanoTime();
      tell(peer, 1);
      listen(peer);
      times[count] = System.nanoTime() - before;
    }
    tell(peer, 0);
    // The first half pays for the connection and the JIT compiler.
    Arrays.sort(times, count / 2, count);
    return times[count * 3 / 4] / 2000.0;
  }

  /** Returns the bandwidth from this rank to the peer. The two directions take turns. */
  double sendGigabits(int peer) {
    if (peer < world.rank()) {
      receiveBlocks(peer);
    }
    double gigabits = sendBlocks(peer);
    if (peer > world.rank()) {
      receiveBlocks(peer);
    }
    return gigabits;
  }

  @Override
  public void close() {
    block.close();
  }

  /** Doubles the size while a send is brief, and returns the best rate at the last size. */
  private double sendBlocks(int peer) {
    int bytes = FIRST_BYTES;
    double best = 0;
    long start = System.nanoTime();
    for (int samples = 0; samples < LEAST_SAMPLES || System.nanoTime() - start < nanos; ) {
      tell(peer, bytes);
      long before = System.nanoTime();
      world.send(block.slice(0, bytes), peer, 1);
      listen(peer);
      long took = System.nanoTime() - before;
      if (samples == 0 && bytes < MOST_BYTES && took < nanos / 8) {
        bytes *= 2;
      } else {
        best = Math.max(best, 8.0 * bytes / took);
        samples++;
      }
    }
    tell(peer, 0);
    return best;
  }

  private void receiveBlocks(int peer) {
    for (int bytes = listen(peer); bytes > 0; bytes = listen(peer)) {
      world.receive(block.slice(0, bytes), peer, 1);
      tell(peer, 1);
    }
  }

  private void tell(int peer, int value) {
    next[0] = value;
    world.send(control, peer, 0);
  }

  private int listen(int peer) {
    world.receive(control, peer, 0);
    return next[0];
  }
}
