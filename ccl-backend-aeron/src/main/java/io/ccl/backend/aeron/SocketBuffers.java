package io.ccl.backend.aeron;

import io.ccl.CclException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.DatagramChannel;

/**
 * The socket buffer sizes that the system really grants. Aeron would size its window by what it
 * asked for.
 */
record SocketBuffers(int sendBytes, int receiveBytes) {
  private static final int WANTED_BYTES = 4 << 20;

  static SocketBuffers probe() {
    try (DatagramChannel socket = DatagramChannel.open()) {
      socket.setOption(StandardSocketOptions.SO_SNDBUF, WANTED_BYTES);
      socket.setOption(StandardSocketOptions.SO_RCVBUF, WANTED_BYTES);
      return new SocketBuffers(
          Math.min(WANTED_BYTES, socket.getOption(StandardSocketOptions.SO_SNDBUF)),
          Math.min(WANTED_BYTES, socket.getOption(StandardSocketOptions.SO_RCVBUF)));
    } catch (IOException e) {
      throw new CclException("aeron-udp cannot open a UDP socket: " + e.getMessage(), e);
    }
  }
}
