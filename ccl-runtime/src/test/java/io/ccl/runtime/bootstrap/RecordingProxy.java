package io.ccl.runtime.bootstrap;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Passes connections on to a port of loopback, and keeps what they carried. */
final class RecordingProxy implements AutoCloseable {
  private final InetAddress loopback = InetAddress.getLoopbackAddress();
  private final ServerSocket server = new ServerSocket(0, 50, loopback);
  private final ByteArrayOutputStream carried = new ByteArrayOutputStream();

  RecordingProxy(int target) throws IOException {
    Thread.ofVirtual()
        .start(
            () -> {
              while (!server.isClosed()) {
                passOn(target);
              }
            });
  }

  String address() {
    return "localhost:" + server.getLocalPort();
  }

  boolean hasCarried(byte[] bytes) {
    return carried.toString(ISO_8859_1).contains(new String(bytes, ISO_8859_1));
  }

  @Override
  public void close() throws IOException {
    server.close();
  }

  private void passOn(int target) {
    try {
      Socket inbound = server.accept();
      try {
        Socket outbound = new Socket(loopback, target);
        Thread.ofVirtual().start(() -> copy(inbound, outbound));
        Thread.ofVirtual().start(() -> copy(outbound, inbound));
      } catch (IOException notListeningYet) {
        inbound.close();
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private void copy(Socket from, Socket to) {
    byte[] buffer = new byte[4096];
    try (to) {
      for (int n; (n = from.getInputStream().read(buffer)) >= 0; ) {
        carried.write(buffer, 0, n);
        to.getOutputStream().write(buffer, 0, n);
      }
    } catch (IOException ended) {
      // Closing passes that on.
    }
  }
}
