package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TlsChannelTest {
  private static final GroupKeys KEYS = TcpRanks.keys(1);

  private final List<Pipe> ends = Pipe.pair(5, 100_000);
  private TlsChannel client;
  private TlsChannel server;

  @Test
  void carriesBytesUnseenAcrossKeyUpdatesThatTheReceiverNeverFlushes() throws IOException {
    handshake(TokenTls.context(KEYS), KEYS, TokenTls.context(KEYS), KEYS);
    byte[] bytes = new byte[10 << 20];
    new Random(3).nextBytes(bytes);
    ByteBuffer source = ByteBuffer.wrap(bytes);
    ByteBuffer target = ByteBuffer.allocate(bytes.length + TcpChannel.READ_ROOM);

    while (target.position() < bytes.length) {
      client.write(source);
      server.read(target);
    }

    assertArrayEquals(bytes, Arrays.copyOf(target.array(), bytes.length));
    assertFalse(text(ends.get(0).written()).contains(text(Arrays.copyOf(bytes, 16))));
    long before = server.sentBytes();
    while (!server.flush()) {
      Thread.onSpinWait();
    }
    assertTrue(server.sentBytes() > before, "the receiver had a key update to answer");
  }

  @Test
  void aChangedBitIsAnErrorAndNotData() throws IOException {
    handshake(TokenTls.context(KEYS), KEYS, TokenTls.context(KEYS), KEYS);
    assertEquals(100, client.write(ByteBuffer.allocate(100)));
    while (!client.flush()) {
      Thread.onSpinWait();
    }
    ByteBuffer inFlight = ends.get(1).unread();
    int victim = inFlight.position() - 50;
    inFlight.put(victim, (byte) (inFlight.get(victim) ^ 1));

    ByteBuffer target = ByteBuffer.allocate(TcpChannel.READ_ROOM);
    assertThrows(
        SSLException.class,
        () -> {
          while (server.read(target) == 0) {
            Thread.onSpinWait();
          }
        });
  }

  @Test
  void aCertificateFromAnotherSecretIsRefused() {
    SSLException refusal =
        assertThrows(
            SSLException.class,
            () ->
                handshake(TokenTls.context(KEYS), KEYS, TokenTls.context(TcpRanks.keys(2)), KEYS));
    assertTrue(refusal.getMessage().contains("not made with the job's secret"), refusal::toString);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eitherEndWithAnUntrustedCertificateIsRefused(boolean clientIsUntrusted) throws Exception {
    Identity known = Identity.named("known");
    Identity unknown = Identity.named("unknown");
    SSLContext strict = known.trusting(known);
    SSLContext other = unknown.trusting(known);

    assertThrows(
        SSLException.class,
        () ->
            handshake(
                clientIsUntrusted ? other : strict,
                KEYS,
                clientIsUntrusted ? strict : other,
                KEYS));
  }

  @Test
  void aTrustedCertificateWithoutTheSecretIsRefused() throws Exception {
    Identity known = Identity.named("known");

    SSLException refusal =
        assertThrows(
            SSLException.class,
            () -> handshake(known.trusting(known), KEYS, known.trusting(known), TcpRanks.keys(2)));
    assertTrue(refusal.getMessage().contains("does not know the job's secret"), refusal::toString);
  }

  private void handshake(
      SSLContext clientContext,
      GroupKeys clientKeys,
      SSLContext serverContext,
      GroupKeys serverKeys)
      throws IOException {
    client = new TlsChannel(ends.get(0), clientContext, clientKeys, true);
    server = new TlsChannel(ends.get(1), serverContext, serverKeys, false);
    boolean clientDone = false;
    boolean serverDone = false;
    for (int step = 0; !clientDone || !serverDone; step++) {
      assertTrue(step < 1000, "the handshake is stuck");
      clientDone = client.handshake();
      serverDone = server.handshake();
    }
  }

  private static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.ISO_8859_1);
  }
}
