package io.ccl.tests.conformance;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;

/**
 * Holds a group-wide lock in {@code trySend} and {@code tryReceive}, so that no two ranks' calls
 * overlap.
 */
final class LockingTransport implements RankTransport {
  private final RankTransport inner;
  private final Object lock;

  LockingTransport(Group group, RankTransport inner) {
    this.inner = inner;
    this.lock = group.shared(Object.class, Object::new).orElseThrow();
  }

  @Override
  public String name() {
    return inner.name();
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    synchronized (lock) {
      return inner.trySend(lane, peer, stamp, source, offset, bytes);
    }
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    synchronized (lock) {
      return inner.tryReceive(lane, peer, sink);
    }
  }

  @Override
  public void close() {
    inner.close();
  }
}
