package io.ccl.backend.aeron;

import io.ccl.CclException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * How to reach a rank over UDP.
 *
 * <pre>data port (2) | setup port (2) | link MTU (4) | window (4) | address (4 or 16)</pre>
 */
record UdpAddress(InetAddress address, int dataPort, int setupPort, int linkMtu, int windowBytes) {
  private static final int FIXED_BYTES = 12;
  private static final int MAX_DATAGRAM_BYTES = 65504;
  private static final int FRAME_ALIGNMENT = 32;

  /** Formats an address and port for an Aeron channel URI. */
  static String endpoint(InetAddress address, int port) {
    String host = address.getHostAddress();
    return (address instanceof Inet6Address ? "[" + host + "]" : host) + ":" + port;
  }

  InetSocketAddress setupAddress() {
    return new InetSocketAddress(address, setupPort);
  }

  /** Returns the longest datagram to this rank that fits one IP packet and the rank's buffers. */
  int datagramBytes(int packetBytes, int termBytes) {
    int fitsLink = packetBytes - (address instanceof Inet6Address ? 48 : 28);
    // The window advances a quarter at a time, and Aeron accepts no frame above an eighth of a
    // term.
    int fitsBuffers = Math.min(windowBytes / 4, termBytes / 8);
    return Math.min(MAX_DATAGRAM_BYTES, Math.min(fitsLink, fitsBuffers)) & -FRAME_ALIGNMENT;
  }

  byte[] encode() {
    byte[] host = address.getAddress();
    return ByteBuffer.allocate(FIXED_BYTES + host.length)
        .putChar((char) dataPort)
        .putChar((char) setupPort)
        .putInt(linkMtu)
        .putInt(windowBytes)
        .put(host)
        .array();
  }

  static UdpAddress decode(byte[] bytes) {
    try {
      InetAddress address =
          InetAddress.getByAddress(
              Arrays.copyOfRange(bytes, Math.min(FIXED_BYTES, bytes.length), bytes.length));
      ByteBuffer in = ByteBuffer.wrap(bytes);
      return new UdpAddress(address, in.getChar(), in.getChar(), in.getInt(), in.getInt());
    } catch (UnknownHostException wrongLength) {
      throw new CclException("a rank is not using aeron-udp; name the same backend on every rank");
    }
  }
}
