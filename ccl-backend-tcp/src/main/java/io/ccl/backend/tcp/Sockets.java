package io.ccl.backend.tcp;

import io.ccl.CclException;
import java.io.Closeable;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import jdk.net.ExtendedSocketOptions;

/** Opens, tunes and closes sockets. */
final class Sockets {
  /** Advice for error messages about running out of descriptors. */
  static final String RAISE_LIMIT = "raise ulimit -n, or close files, sockets or communicators";

  private static final System.Logger LOG = System.getLogger("io.ccl.backend.tcp");
  private static final int BACKLOG = 4096;
  private static final int KEEPALIVE_PROBES = 5;
  private static final int MAX_KEEPALIVE_SECONDS = 32767;

  private Sockets() {}

  /** Listens on the first of the ports that is free. */
  static ServerSocketChannel listen(InetAddress address, List<Integer> ports) throws IOException {
    BindException refusal = null;
    for (int port : ports) {
      ServerSocketChannel listener = ServerSocketChannel.open(family(address));
      try {
        listener.configureBlocking(false);
        return listener.bind(new InetSocketAddress(address, port), BACKLOG);
      } catch (BindException e) {
        close(listener);
        refusal = e;
      } catch (IOException | RuntimeException e) {
        close(listener);
        throw e;
      }
    }
    throw new CclException(
        "the tcp backend cannot listen on "
            + address.getHostAddress()
            + (ports.getFirst() == 0
                ? "; set CCL_INTERFACE to an interface of this host"
                : " at any port from "
                    + ports.getFirst()
                    + " to "
                    + ports.getLast()
                    + "; it needs one for each rank on this host, beside the rendezvous, so widen"
                    + " CCL_PORT_RANGE"),
        refusal);
  }

  static StandardProtocolFamily family(InetAddress address) {
    return address instanceof Inet6Address
        ? StandardProtocolFamily.INET6
        : StandardProtocolFamily.INET;
  }

  /**
   * Makes a socket non-blocking, disables Nagle's algorithm, and sets keepalive to break it after
   * about {@code silence} without an answer from the peer's host.
   */
  static void tune(SocketChannel channel, Duration silence) throws IOException {
    channel.configureBlocking(false);
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    if (channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
      int seconds =
          Math.clamp(
              Math.ceilDiv(silence.toSeconds(), KEEPALIVE_PROBES + 1), 1, MAX_KEEPALIVE_SECONDS);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, seconds);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, KEEPALIVE_PROBES);
    }
  }

  static String describe(InetSocketAddress address) {
    return address.getAddress().getHostAddress() + " port " + address.getPort();
  }

  static String describe(Throwable failure) {
    return Objects.requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName())
        .replaceAll("\\p{Cntrl}", "?");
  }

  static void close(Closeable resource) {
    try {
      resource.close();
    } catch (IOException e) {
      debug("closing failed", e);
    }
  }

  /** Logs a harmless failure. It never throws, even if the logger does. */
  static void debug(String what, Throwable failure) {
    try {
      LOG.log(Level.DEBUG, "{0}: {1}", what, describe(failure));
    } catch (Throwable ignored) {
      // The heap is full, descriptors have run out, or the program's logger is broken.
    }
  }

  /** Logs a warning. It never throws, even if the logger does. */
  static void warn(String message) {
    try {
      LOG.log(Level.WARNING, message);
    } catch (Throwable ignored) {
      // As in debug.
    }
  }
}
