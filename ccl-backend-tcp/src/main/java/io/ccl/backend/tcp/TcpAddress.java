package io.ccl.backend.tcp;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/**
 * Where a rank listens, and whether it uses TLS. The ranks of a group exchange these.
 *
 * <pre>version (1) | security (1) | port (2) | address (4 or 16)</pre>
 */
record TcpAddress(ConnectionSecurity security, InetSocketAddress address) {
  private static final int FIXED_BYTES = 4;

  @SuppressWarnings("EnumOrdinal")
  byte[] encode() {
    byte[] host = address.getAddress().getAddress();
    return ByteBuffer.allocate(FIXED_BYTES + host.length)
        .put(Hello.VERSION)
        .put((byte) security.ordinal())
        .putChar((char) address.getPort())
        .put(host)
        .array();
  }

  /** Returns empty unless the bytes are a well-formed address of this protocol version. */
  @SuppressWarnings("EnumOrdinal")
  static Optional<TcpAddress> decode(byte[] bytes) {
    ConnectionSecurity[] securities = ConnectionSecurity.values();
    if (bytes.length < FIXED_BYTES
        || bytes[0] != Hello.VERSION
        || Byte.toUnsignedInt(bytes[1]) >= securities.length) {
      return Optional.empty();
    }
    try {
      InetAddress host =
          InetAddress.getByAddress(Arrays.copyOfRange(bytes, FIXED_BYTES, bytes.length));
      int port = ByteBuffer.wrap(bytes).getChar(2);
      return Optional.of(new TcpAddress(securities[bytes[1]], new InetSocketAddress(host, port)));
    } catch (UnknownHostException wrongLength) {
      return Optional.empty();
    }
  }
}
