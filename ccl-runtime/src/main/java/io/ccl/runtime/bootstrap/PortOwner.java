package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Finds out whether a busy port belongs to a second rank 0 of this job or to another program. */
final class PortOwner implements ControlReactor.Handler {
  private static final long TIMEOUT_NANOS = MILLISECONDS.toNanos(500);

  private boolean knowsKey;
  private boolean ended;

  private PortOwner() {}

  /** Throws if whoever listens at this address of this host knows the job's key. */
  static void checkNotRankZero(InetSocketAddress taken, byte[] key) throws IOException {
    InetAddress host =
        taken.getAddress().isAnyLocalAddress() ? Addresses.loopback() : taken.getAddress();
    PortOwner owner = new PortOwner();
    try (ControlReactor reactor = new ControlReactor(0, false)) {
      long startedAt = System.nanoTime();
      try {
        reactor.call(new InetSocketAddress(host, taken.getPort()), key);
      } catch (IOException notListening) {
        return;
      }
      while (!owner.knowsKey && !owner.ended && System.nanoTime() - startedAt < TIMEOUT_NANOS) {
        reactor.await(TIMEOUT_NANOS / 10);
        reactor.dispatch(owner);
      }
    }
    if (owner.knowsKey) {
      throw new CclException(
          ("another rank 0 is waiting for its ranks at port " + taken.getPort() + " of this host")
              + "; give each job its own CCL_RENDEZVOUS, and each process its own CCL_RANK");
    }
  }

  @Override
  public void opened(ControlConnection link) {
    knowsKey = true;
  }

  @Override
  public void received(ControlConnection link, byte[] payload) {
    // Rank 0 sends nothing before it gets a Claim, and this probe sends none.
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    ended = true;
  }
}
