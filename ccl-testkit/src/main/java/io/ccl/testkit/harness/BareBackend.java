package io.ccl.testkit.harness;

import io.ccl.spi.Backend;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankTransport;
import io.ccl.spi.Settings;
import io.ccl.testkit.harness.BackendUnderTest.Placement;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * A backend opened for several ranks without the runtime, so that rules can call its devices,
 * transports and native collectives directly.
 */
public final class BareBackend implements OpenRanks {
  private final BackendUnderTest underTest;
  private final RankThreads threads;
  private final List<Deque<Runnable>> closers;
  private final List<RankBackend> backends;
  private final List<Allocations> allocations;
  private List<RankTransport> transports = List.of();
  private List<Optional<NativeCollectives>> natives = List.of();

  /** A rank of a job on one host. */
  public record Context(int rank, int size, Settings settings) implements RankContext {
    @Override
    public int localRank() {
      return rank;
    }

    @Override
    public int localSize() {
      return size;
    }

    @Override
    public InetAddress address() {
      return InetAddress.getLoopbackAddress();
    }
  }

  BareBackend(BackendUnderTest underTest, int size) {
    Backend backend = underTest.backend();
    Settings settings = underTest.settings();
    this.underTest = underTest;
    this.threads = new RankThreads(size, underTest.deadline());
    this.closers =
        Stream.<Deque<Runnable>>generate(ConcurrentLinkedDeque::new).limit(size).toList();
    try {
      this.backends =
          threads.map(
              rank -> {
                RankBackend opened = backend.open(new Context(rank, size, settings));
                closers.get(rank).push(opened::close);
                return opened;
              });
    } catch (RuntimeException | AssertionError failure) {
      discard();
      throw failure;
    }
    this.allocations = backends.stream().map(Allocations::new).toList();
    for (int rank = 0; rank < size; rank++) {
      closers.get(rank).push(allocations.get(rank)::close);
    }
  }

  public RankThreads threads() {
    return threads;
  }

  public int size() {
    return threads.size();
  }

  public Duration waitLimit() {
    return underTest.waitLimit();
  }

  public RankBackend backend(int rank) {
    return backends.get(rank);
  }

  /**
   * Returns a rank's allocator. Its memory is freed after the transports close, unless a rule
   * closes it earlier.
   */
  public Allocations allocations(int rank) {
    return allocations.get(rank);
  }

  /** Returns the transports that rules share. A rule must leave no bytes in flight on them. */
  public List<RankTransport> transports() {
    if (transports.isEmpty()) {
      transports = connect();
    }
    return transports;
  }

  /** Returns the transports of a new group. */
  public List<RankTransport> connect() {
    List<Group> groups = newGroup();
    return threads.map(rank -> connect(groups.get(rank)));
  }

  /**
   * Returns each rank's native collectives. The first call opens them on the rank threads, so it
   * must come from another thread.
   */
  public List<Optional<NativeCollectives>> natives() {
    if (natives.isEmpty()) {
      natives = openNatives();
    }
    return natives;
  }

  private List<Optional<NativeCollectives>> openNatives() {
    List<Group> groups = newGroup();
    return threads.map(
        rank -> {
          try {
            connect(groups.get(rank));
          } catch (LocalGroup.NoTransport _) {
            // Native collectives can be tested without a transport.
          }
          Optional<NativeCollectives> own = backend(rank).nativeCollectives(groups.get(rank));
          own.ifPresent(opened -> closers.get(rank).push(opened::close));
          return own;
        });
  }

  @Override
  public void close() {
    threads.each(rank -> closeResources(rank, Runnable::run));
    threads.close();
  }

  @Override
  public void discard() {
    threads.cleanUp(rank -> closeResources(rank, RankThreads::quietly));
    threads.close();
  }

  private RankTransport connect(Group group) {
    RankTransport transport = backend(group.rank()).connect(group);
    closers.get(group.rank()).push(transport::close);
    return transport;
  }

  private List<Group> newGroup() {
    return LocalGroup.create(size(), underTest.placement() == Placement.THREADS);
  }

  private void closeResources(int rank, Consumer<Runnable> runner) {
    while (!closers.get(rank).isEmpty()) {
      runner.accept(closers.get(rank).pop());
    }
  }
}
