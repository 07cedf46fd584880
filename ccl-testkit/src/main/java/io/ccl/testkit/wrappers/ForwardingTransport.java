package io.ccl.testkit.wrappers;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.Optional;

/**
 * Delegates to another transport. It declines {@code tryReduceInPlace} and {@code
 * tryReceiveWithHelp}, which would move bytes without going through a subclass's {@code trySend}.
 */
class ForwardingTransport implements RankTransport {
  private final RankTransport inner;

  ForwardingTransport(RankTransport inner) {
    this.inner = inner;
  }

  @Override
  public String name() {
    return inner.name();
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    return inner.trySend(lane, peer, stamp, source, offset, bytes);
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    return inner.tryReceive(lane, peer, sink);
  }

  @Override
  public boolean flush(Lane lane) {
    return inner.flush(lane);
  }

  @Override
  public boolean drain() {
    return inner.drain();
  }

  @Override
  public Optional<String> evidence(int peer) {
    return inner.evidence(peer);
  }

  @Override
  public boolean isMemory() {
    return inner.isMemory();
  }

  @Override
  public void close() {
    inner.close();
  }
}
