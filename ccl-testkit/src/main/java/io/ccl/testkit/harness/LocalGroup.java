package io.ccl.testkit.harness;

import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.RankTransport;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.opentest4j.TestAbortedException;

/** A group of threads on one host, with no runtime behind it. */
final class LocalGroup implements Group {
  private final int rank;
  private final SharedState state;

  private static final class SharedState {
    final byte[] secret = new byte[32];
    final Map<Class<?>, Object> objects = new ConcurrentHashMap<>();
    final byte[][] contributions;
    final CyclicBarrier barrier;
    final boolean sharesObjects;

    SharedState(int size, boolean sharesObjects) {
      this.contributions = new byte[size][];
      this.barrier = new CyclicBarrier(size);
      this.sharesObjects = sharesObjects;
      new SecureRandom().nextBytes(secret);
    }
  }

  /** Skips a rule that tests the backend's own transport, when the backend has none. */
  static final class NoTransport extends TestAbortedException {
    private static final long serialVersionUID = 1;

    NoTransport() {
      super("the backend has no transport of its own");
    }
  }

  private LocalGroup(int rank, SharedState state) {
    this.rank = rank;
    this.state = state;
  }

  /** Returns each rank's view of a new group. */
  static List<Group> create(int size, boolean sharesObjects) {
    SharedState state = new SharedState(size, sharesObjects);
    return IntStream.range(0, size).<Group>mapToObj(rank -> new LocalGroup(rank, state)).toList();
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return state.contributions.length;
  }

  @Override
  public int host(int member) {
    return 0;
  }

  @Override
  public byte[] secret() {
    return state.secret.clone();
  }

  @Override
  public List<byte[]> allGather(byte[] contribution) {
    if (contribution.length > MAX_GATHER_BYTES) {
      throw new IllegalArgumentException(
          "allGather was given " + contribution.length + " bytes, but takes " + MAX_GATHER_BYTES);
    }
    state.contributions[rank] = contribution.clone();
    awaitAllRanks();
    List<byte[]> all = Arrays.stream(state.contributions).map(byte[]::clone).toList();
    awaitAllRanks();
    return all;
  }

  @Override
  public <V> Optional<V> shared(Class<V> type, Supplier<V> factory) {
    return state.sharesObjects
        ? Optional.of(type.cast(state.objects.computeIfAbsent(type, _ -> factory.get())))
        : Optional.empty();
  }

  @Override
  public void checkAlive() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CclException("another rank has failed, or the deadline has passed");
    }
  }

  @Override
  public RankTransport openDefaultTransport() {
    throw new NoTransport();
  }

  private void awaitAllRanks() {
    try {
      state.barrier.await();
    } catch (InterruptedException | BrokenBarrierException e) {
      throw new CclException("another rank has failed, or the deadline has passed", e);
    }
  }
}
