package io.ccl.backend.tcp;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Where a rank listens for each rail, and whether it uses TLS. The ranks of a group exchange these.
 *
 * <pre>version (1) | security (1) | for each rail: port (2) | length (1) | address (4 or 16)</pre>
 */
record TcpAddress(ConnectionSecurity security, List<InetSocketAddress> rails) {
  private static final int MOST_BYTES_PER_RAIL = 19;

  byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(2 + rails.size() * MOST_BYTES_PER_RAIL);
    out.put(Hello.VERSION).put((byte) security.ordinal());
    for (InetSocketAddress rail : rails) {
      byte[] host = rail.getAddress().getAddress();
      out.putChar((char) rail.getPort()).put((byte) host.length).put(host);
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  /** Returns empty unless the bytes are a well-formed address of this protocol version. */
  static Optional<TcpAddress> decode(byte[] bytes) {
    ConnectionSecurity[] securities = ConnectionSecurity.values();
    if (bytes.length <= 2
        || bytes[0] != Hello.VERSION
        || Byte.toUnsignedInt(bytes[1]) >= securities.length) {
      return Optional.empty();
    }
    List<InetSocketAddress> rails = new ArrayList<>();
    try {
      for (ByteBuffer in = ByteBuffer.wrap(bytes).position(2); in.hasRemaining(); ) {
        int port = in.getChar();
        byte[] host = new byte[Byte.toUnsignedInt(in.get())];
        in.get(host);
        rails.add(new InetSocketAddress(InetAddress.getByAddress(host), port));
      }
    } catch (UnknownHostException | BufferUnderflowException wrongLength) {
      return Optional.empty();
    }
    return Optional.of(new TcpAddress(securities[bytes[1]], List.copyOf(rails)));
  }
}
