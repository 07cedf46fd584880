package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.ControlSockets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A guest's attempts to reach ranks, several at once, since a paused rank is slow to fail. */
final class GuestConnector {
  private final ControlSockets sockets;
  private final byte[] key;
  private final Map<ControlConnection, InetSocketAddress> attempts = new LinkedHashMap<>();

  /** Why the latest attempt failed. */
  String lastError = "no rank answered";

  /** Why a rank turned this process away, if one has another token or protocol. */
  @Nullable String mismatch;

  GuestConnector(ControlSockets sockets, byte[] tokenKey) {
    this.sockets = sockets;
    this.key = ControlSession.guestKey(tokenKey);
  }

  /** Starts to connect to those addresses that it is not trying already. */
  void connect(List<InetSocketAddress> addresses) {
    for (InetSocketAddress address : addresses) {
      try {
        if (!attempts.containsValue(address)) {
          attempts.put(sockets.call(address, key), address);
        }
      } catch (IOException e) {
        failed(address, e);
      }
    }
  }

  boolean isIdle() {
    return attempts.isEmpty();
  }

  /** Takes the connection that has opened, and gives up the other attempts. */
  void keepOnly(ControlConnection opened) {
    attempts.remove(opened);
    attempts.keySet().forEach(ControlConnection::close);
    attempts.clear();
  }

  /** Takes the end of a connection, which may be one of the attempts. */
  void ended(ControlConnection link, @Nullable IOException cause) {
    InetSocketAddress address = attempts.remove(link);
    if (address != null) {
      failed(address, cause);
    }
  }

  private void failed(InetSocketAddress address, @Nullable IOException cause) {
    String why = cause == null ? "it hung up" : String.valueOf(cause.getMessage());
    lastError = Addresses.describe(address) + ": " + why;
    if (cause instanceof ControlSession.Mismatch) {
      mismatch = lastError;
    }
  }
}
