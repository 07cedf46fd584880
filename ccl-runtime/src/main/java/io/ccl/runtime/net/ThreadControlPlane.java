package io.ccl.runtime.net;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The control plane of ranks that are threads. A message is delivered as its sender unlocks. */
public final class ThreadControlPlane implements ControlPlane {
  private final ControlLock lock;
  private final List<ThreadControlPlane> all;
  private final Map<Long, Map<Object, Object>> shared;
  private final int rank;
  private final BitSet watchers = new BitSet();
  private @Nullable Listener listener;
  private boolean closed;

  private ThreadControlPlane(
      ControlLock lock, List<ThreadControlPlane> all, Map<Long, Map<Object, Object>> shared) {
    this.lock = lock;
    this.all = all;
    this.shared = shared;
    this.rank = all.size();
  }

  /** Returns one for each rank. Start them all before sending to any. */
  public static List<ThreadControlPlane> of(int ranks) {
    ControlLock lock = new ControlLock();
    Map<Long, Map<Object, Object>> shared = new ConcurrentHashMap<>();
    List<ThreadControlPlane> all = new ArrayList<>();
    while (all.size() < ranks) {
      all.add(new ThreadControlPlane(lock, all, shared));
    }
    return List.copyOf(all);
  }

  @Override
  public ControlLock lock() {
    return lock;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
  }

  @Override
  public void send(int to, long communicator, ControlMessage message) {
    watch(to);
    ThreadControlPlane receiver = all.get(to);
    lock.later(
        () -> {
          if (receiver.listener != null) {
            receiver.listener.received(rank, communicator, message);
          }
        });
  }

  @Override
  public void watch(int other) {
    ThreadControlPlane watched = all.get(other);
    if (watched.closed && !watched.watchers.get(rank)) {
      tellOfClosing(other);
    }
    watched.watchers.set(rank);
  }

  @Override
  public void expel(int other) {
    throw new IllegalStateException("a thread is never lost to silence");
  }

  @Override
  public <V> Optional<V> shared(long communicator, Object key, Class<V> type, Supplier<V> factory) {
    Map<Object, Object> objects = shared.computeIfAbsent(communicator, _ -> new HashMap<>());
    Object fullKey = List.of(key, type);
    // Not computeIfAbsent, which a factory that asks for another shared object would break.
    synchronized (objects) {
      Object value = objects.get(fullKey);
      if (value == null) {
        value = factory.get();
        objects.put(fullKey, value);
      }
      return Optional.of(type.cast(value));
    }
  }

  @Override
  public void unshare(long communicator) {
    shared.remove(communicator);
  }

  @Override
  public void close(boolean patient) {
    try (var _ = lock.hold()) {
      closed = true;
      listener = null;
      for (int each = watchers.nextSetBit(0); each >= 0; each = watchers.nextSetBit(each + 1)) {
        all.get(each).tellOfClosing(rank);
      }
    }
  }

  private void tellOfClosing(int other) {
    lock.later(
        () -> {
          if (listener != null) {
            listener.lost(other, PeerLoss.CLOSED);
          }
        });
  }
}
