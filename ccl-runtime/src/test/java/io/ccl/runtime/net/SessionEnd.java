package io.ccl.runtime.net;

import java.io.ByteArrayOutputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One end of a session, with what it has written. */
final class SessionEnd {
  final ControlSession session;
  private final ByteArrayOutputStream written = new ByteArrayOutputStream();

  SessionEnd(boolean client, String token, int nonce) {
    byte[] nonceBytes = new byte[Hmac.BYTES];
    Arrays.fill(nonceBytes, (byte) nonce);
    session =
        new ControlSession(
            client, client ? 3 : 0, Hmac.ofToken(token), nonceBytes, written::writeBytes);
  }

  /** Returns all that this end, the client, wrote. */
  byte[] shakeHands(SessionEnd server) throws ProtocolException {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (int round = 0; round < 2; round++) {
      byte[] own = take();
      all.writeBytes(own);
      server.read(own);
      read(server.take());
    }
    return all.toByteArray();
  }

  byte[] take() {
    byte[] bytes = written.toByteArray();
    written.reset();
    return bytes;
  }

  /** Returns the payloads that these bytes complete. */
  List<byte[]> read(byte[] bytes) throws ProtocolException {
    List<byte[]> payloads = new ArrayList<>();
    for (int at = 0, n; (n = session.expectedBytes()) <= bytes.length - at; at += n) {
      byte[] payload = session.accept(Arrays.copyOfRange(bytes, at, at + n));
      if (payload != null) {
        payloads.add(payload);
      }
    }
    return payloads;
  }
}
