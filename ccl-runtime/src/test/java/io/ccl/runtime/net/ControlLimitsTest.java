package io.ccl.runtime.net;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.ProtocolException;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tries the limits that the manual states for a control connection. */
class ControlLimitsTest {
  private static final int LONGEST = 16 << 20;

  private final SessionEnd client = new SessionEnd(true, "token", 1);
  private final SessionEnd server = new SessionEnd(false, "token", 2);

  @Test
  void aMessageOf16MebibytesArrives() throws ProtocolException {
    byte[] message = new byte[LONGEST];
    new Random(1).nextBytes(message);
    client.shakeHands(server);
    client.session.send(message);
    assertArrayEquals(message, server.read(client.take()).getFirst());
  }

  @ParameterizedTest
  @ValueSource(ints = {LONGEST + 1, 10 * LONGEST})
  void aLongerOneIsRefusedByItsLength(int bytes) throws ProtocolException {
    client.shakeHands(server);
    byte[] length = new Encoder().int32(bytes).toBytes();
    assertThrows(ProtocolException.class, () -> server.read(length));
  }

  @Test
  void untilTheChallengeIsPassedAConnectionIsReadInUnder64Bytes() throws ProtocolException {
    byte[] handshake = client.shakeHands(server);
    ControlSession fresh = new SessionEnd(false, "token", 2).session;
    for (int at = 0; at < handshake.length; ) {
      int bytes = fresh.expectedBytes();
      assertTrue(bytes < 64, "it reads " + bytes + " bytes");
      fresh.accept(Arrays.copyOfRange(handshake, at, at + bytes));
      at += bytes;
    }
  }
}
