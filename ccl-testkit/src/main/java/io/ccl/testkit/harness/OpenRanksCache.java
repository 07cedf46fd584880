package io.ccl.testkit.harness;

import io.ccl.CclOptions;
import io.ccl.testkit.harness.BackendUnderTest.Placement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The worlds, bare backends and processes that are open. After a failure all are discarded, because
 * their state is unknown.
 */
public final class OpenRanksCache {
  private final BackendUnderTest underTest;
  private final SequencedMap<Object, OpenRanks> open = new LinkedHashMap<>();

  private record Key(Class<?> kind, int number, Object options) {}

  OpenRanksCache(BackendUnderTest underTest) {
    this.underTest = underTest;
  }

  /** Returns the fixture's options, for a rule to add to. */
  public CclOptions.Builder options() {
    CclOptions.Builder options = underTest.options().toBuilder();
    return underTest.options().settings().containsKey("timeout")
        ? options
        : options.timeout(underTest.waitLimit());
  }

  public BareBackend bareBackend(int size) {
    return get(BareBackend.class, size, "", () -> new BareBackend(underTest, size));
  }

  /**
   * Returns a shared world in this JVM. A rule must not fail it, and must make the same collective
   * calls on all its ranks.
   */
  public ThreadWorld world(int size) {
    return world(size, options().build());
  }

  public ThreadWorld world(int size, CclOptions options) {
    return get(
        ThreadWorld.class,
        size,
        cacheKey(options),
        () -> new ThreadWorld(underTest, size, options));
  }

  /** Returns a shared world, of processes if the fixture asks for them. */
  public CallRunner callRunner(int size, CclOptions options) {
    if (underTest.placement() != Placement.PROCESSES || options.backendInstance().isPresent()) {
      return world(size, options);
    }
    List<RankProcess> processes =
        IntStream.range(0, size)
            .mapToObj(rank -> get(RankProcess.class, rank, "", () -> new RankProcess(underTest)))
            .toList();
    return get(
        ProcessWorld.class,
        size,
        cacheKey(options),
        () -> new ProcessWorld(underTest, processes, options));
  }

  /** Runs the body with a new world, which it may leave failed. */
  public void inNewWorld(int size, CclOptions options, Consumer<ThreadWorld> body) {
    ThreadWorld world = new ThreadWorld(underTest, size, options);
    try {
      body.accept(world);
    } finally {
      world.discard();
    }
  }

  /** Runs the body with a new bare backend, which it may leave in any state. */
  public void onNewBareBackend(int size, Consumer<BareBackend> body) {
    BareBackend bare = new BareBackend(underTest, size);
    try {
      body.accept(bare);
    } finally {
      bare.discard();
    }
  }

  /** Closes the shared worlds that have these options. */
  public void close(CclOptions options) {
    for (Object key : new ArrayList<>(open.keySet())) {
      if (((Key) key).options.equals(cacheKey(options))) {
        close(key);
      }
    }
  }

  /** Closes everything normally, the newest first. */
  public void closeAll() {
    new ArrayList<>(open.sequencedKeySet()).reversed().forEach(this::close);
  }

  void discardAll() {
    open.sequencedValues().reversed().forEach(OpenRanks::discard);
    open.clear();
  }

  private void close(Object key) {
    open.computeIfPresent(
        key,
        (_, ranks) -> {
          ranks.close();
          return null;
        });
  }

  private <R extends OpenRanks> R get(
      Class<R> kind, int number, Object options, Supplier<R> opener) {
    return kind.cast(open.computeIfAbsent(new Key(kind, number, options), _ -> opener.get()));
  }

  private static Object cacheKey(CclOptions options) {
    return Map.entry(options.settings(), options.backendInstance());
  }
}
