package io.ccl.runtime.membership;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Stands in front of a port, and can drop its connections or refuse new ones. */
final class RestartingProxy implements AutoCloseable {
  private final InetSocketAddress target;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private ServerSocket server;
  private Thread acceptor;
  private volatile boolean discarding;

  final InetSocketAddress address;

  RestartingProxy(InetAddress host, InetSocketAddress target) throws IOException {
    this.target = target;
    this.address = new InetSocketAddress(host, ControlRanks.freePort());
    listen();
  }

  void listen() throws IOException {
    ServerSocket listener = new ServerSocket();
    listener.setReuseAddress(true);
    listener.bind(address);
    server = listener;
    acceptor =
        Thread.ofPlatform()
            .daemon()
            .start(
                () -> {
                  while (!listener.isClosed()) {
                    passOn(listener);
                  }
                });
  }

  /** Reads what the ends send, but passes none of it on until the connections are dropped. */
  void discard() {
    discarding = true;
  }

  void dropConnections(boolean reset) {
    for (Socket socket : List.copyOf(sockets)) {
      try (socket) {
        sockets.remove(socket);
        socket.setSoLinger(reset, 0);
      } catch (IOException closedAlready) {
        // Its other end went first.
      }
    }
    discarding = false;
  }

  @Override
  public void close() throws IOException, InterruptedException {
    server.close();
    acceptor.join();
    dropConnections(false);
  }

  private void passOn(ServerSocket listener) {
    try {
      Socket inbound = listener.accept();
      sockets.add(inbound);
      try {
        Socket outbound = new Socket(target.getAddress(), target.getPort());
        sockets.add(outbound);
        Thread.ofVirtual().start(() -> copy(inbound, outbound));
        Thread.ofVirtual().start(() -> copy(outbound, inbound));
      } catch (IOException rankHasClosed) {
        inbound.close();
      }
    } catch (IOException closed) {
      // The proxy is stopping.
    }
  }

  private void copy(Socket from, Socket to) {
    byte[] buffer = new byte[4096];
    try (to) {
      for (int n; (n = from.getInputStream().read(buffer)) >= 0; ) {
        to.getOutputStream().write(buffer, 0, discarding ? 0 : n);
      }
    } catch (IOException ended) {
      // Closing passes that on.
    }
  }
}
