package io.ccl.runtime.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;

/** All the I/O of a {@link FailureDetector}: a {@link ControlReactor}, or a simulated network. */
public interface ControlSockets {
  /** Starts to connect. The handler is later told that the connection has opened or ended. */
  ControlConnection call(InetSocketAddress address, byte[] key) throws IOException;

  /** Passes the events that are ready to the handler, without waiting. */
  void dispatch(ControlReactor.Handler handler);

  /** Makes the thread that serves the sockets stop waiting. Any thread may call it. */
  void wake();

  /** Resets all connections, without telling the handler. */
  void resetLinks();

  /** Returns text to follow the rank's name, if it has lacked file descriptors for seconds. */
  Optional<String> lastingShortage();
}
