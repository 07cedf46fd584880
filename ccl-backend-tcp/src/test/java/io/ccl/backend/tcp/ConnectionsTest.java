package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.TcpRanks.await;
import static io.ccl.backend.tcp.TcpRanks.expect;
import static io.ccl.backend.tcp.TcpRanks.send;
import static io.ccl.backend.tcp.TcpRanks.word;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ConnectionsTest {
  private static final GroupKeys KEYS = TcpRanks.keys(1);
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final TcpRanks ranks = new TcpRanks();
  private final ConnectionManager manager0 = ranks.manager(CclOptions.builder());
  private final ConnectionManager manager1 = ranks.manager(CclOptions.builder());
  private final TcpTransport rank0 =
      ranks.transport(manager0, 0, KEYS, manager1.rails().getFirst());
  private final TcpTransport rank1 =
      ranks.transport(manager1, 1, KEYS, manager0.rails().getFirst());
  private final List<Socket> strangers = new ArrayList<>();

  @AfterEach
  void close() throws IOException {
    ranks.close();
    for (Socket stranger : strangers) {
      stranger.close();
    }
  }

  @Test
  void ranksThatDialAtOnceAgreeOnOneConnection() {
    for (int group = 2; group < 200; group++) {
      try (TcpTransport low =
              ranks.transport(manager0, 0, TcpRanks.keys(group), manager1.rails().getFirst());
          TcpTransport high =
              ranks.transport(manager1, 1, TcpRanks.keys(group), manager0.rails().getFirst())) {
        TcpTransport first = group % 2 == 0 ? low : high;
        assertEquals(0, first.trySend(Lane.COLLECTIVE, 1 - group % 2, group, word(~group), 0, 8));
        send(group % 2 == 0 ? high : low, group % 2, group);
        send(first, 1 - group % 2, group);
        expect(low, 1, group);
        expect(high, 0, group);
      }
    }
  }

  @Test
  void aRankCanSendAndCloseWhileItsPeerMakesNoCall() {
    send(rank0, 1, 42);
    await(rank0::drain);
    rank0.close();

    assertEquals(Optional.empty(), rank1.evidence(0));
    expect(rank1, 0, 42);
    await(() -> rank1.evidence(0).isPresent());
  }

  @Test
  void drainingWaitsForBytesThatAResetWouldDiscard() {
    // Input left unread makes a close reset the connection.
    send(rank1, 0, 1);
    HostMemory source = HostMemory.of(Arena.ofAuto().allocate(64 << 20));
    long sent = 0;
    for (long taken = -1; taken != 0 || sent == 0; sent += taken) {
      taken = rank0.trySend(Lane.COLLECTIVE, 1, 7, source, sent, source.byteSize() - sent);
    }
    long until = System.nanoTime() + 100_000_000;
    await(
        () -> {
          assertFalse(rank0.drain());
          return System.nanoTime() - until > 0;
        });

    AtomicLong received = new AtomicLong();
    Runnable receive =
        () -> received.addAndGet(rank1.tryReceive(Lane.COLLECTIVE, 0, (_, _, _, bytes) -> bytes));
    await(
        () -> {
          receive.run();
          return rank0.drain();
        });
    rank0.close();
    await(
        () -> {
          receive.run();
          return rank1.evidence(0).isPresent();
        });
    assertEquals(sent, received.get());
  }

  @Test
  void aReceiptThatCannotBeAskedForIsNoReceipt() {
    // Connecting to this address fails locally, as it does when descriptors run out.
    InetSocketAddress unusable = InetSocketAddress.createUnresolved("localhost", 1);
    TcpTransport sender = ranks.transport(manager0, 0, TcpRanks.keys(2), unusable);
    send(ranks.transport(manager1, 1, TcpRanks.keys(2), manager0.rails().getFirst()), 0, 1);
    send(sender, 1, 2);

    long until = System.nanoTime() + 100_000_000;
    await(
        () -> {
          assertFalse(sender.drain());
          return System.nanoTime() - until > 0;
        });
  }

  @Test
  void aSilentStrangerIsDroppedInTime() throws IOException {
    ConnectionManager impatient =
        ranks.manager(CclOptions.builder().heartbeatTimeout(Duration.ofMillis(50)));
    try (Socket stranger = new Socket(LOOPBACK, impatient.rails().getFirst().getPort())) {
      assertEquals(Handshake.CHALLENGE_BYTES, stranger.getInputStream().readAllBytes().length);
    }
  }

  @Test
  void aHelloNeedsTheKeyThisChallengeAndRanksOfTheGroup() throws IOException {
    byte[] oldChallenge = stranger().getInputStream().readNBytes(Handshake.CHALLENGE_BYTES);

    assertEquals(Handshake.UNKNOWN, verdict(TcpRanks.keys(2), null, 0, 1));
    assertEquals(Handshake.UNKNOWN, verdict(KEYS, oldChallenge, 0, 1));
    assertEquals(Handshake.UNKNOWN, verdict(KEYS, null, 2, 1));
    assertEquals(Handshake.UNKNOWN, verdict(KEYS, null, 1, 0));
    assertEquals(Optional.empty(), rank1.evidence(0));
    assertEquals(Handshake.GRANTED, verdict(KEYS, null, 0, 1));
  }

  @Test
  void aRankOfAnotherJobIsToldSo() {
    TcpTransport outsider =
        ranks.transport(manager0, 0, TcpRanks.keys(2), manager1.rails().getFirst());

    assertTrue(refusal(outsider).contains("belongs to another job"));
  }

  @Test
  void aServerWithoutTheKeyGetsNoData() throws IOException {
    try (ServerSocket impostor = new ServerSocket(0, 1, LOOPBACK)) {
      TcpTransport caller = ranks.transport(manager0, 0, TcpRanks.keys(2), addressOf(impostor));
      assertEquals(0, caller.trySend(Lane.COLLECTIVE, 1, 0, word(0), 0, 8));
      try (Socket call = impostor.accept()) {
        byte[] challengeAndVerdict = new byte[Handshake.CHALLENGE_BYTES + 1 + GroupKeys.TAG_BYTES];
        challengeAndVerdict[Handshake.CHALLENGE_BYTES] = Handshake.GRANTED;
        call.getOutputStream().write(challengeAndVerdict);

        assertTrue(refusal(caller).contains("does not know the job's secret"));
        assertEquals(
            Hello.BYTES + GroupKeys.TAG_BYTES, call.getInputStream().readAllBytes().length);
      }
    }
  }

  @Test
  void aServerThatNeverAnswersIsNamed() throws IOException {
    ConnectionManager impatient =
        ranks.manager(CclOptions.builder().heartbeatTimeout(Duration.ofMillis(50)));
    try (ServerSocket mute = new ServerSocket(0, 1, LOOPBACK)) {
      String evidence = refusal(ranks.transport(impatient, 0, KEYS, addressOf(mute)));

      assertTrue(evidence.contains("port " + mute.getLocalPort()), evidence);
      assertTrue(evidence.contains("CCL_HEARTBEAT_TIMEOUT"), evidence);
    }
  }

  @Test
  void aTakenPortIsPassedOverOrNamed() {
    int taken = manager0.rails().getFirst().getPort();

    CclException error =
        assertThrows(
            CclException.class, () -> ranks.manager(CclOptions.builder().portRange(taken, taken)));
    assertTrue(error.getMessage().contains(taken + " to " + taken), error::getMessage);
    int last = Math.min(taken + 200, 65535);
    int chosen =
        ranks.manager(CclOptions.builder().portRange(taken, last)).rails().getFirst().getPort();
    assertNotEquals(taken, chosen);
    assertEquals(chosen, Math.clamp(chosen, taken, last));
  }

  private static InetSocketAddress addressOf(ServerSocket listener) {
    return (InetSocketAddress) listener.getLocalSocketAddress();
  }

  private static String refusal(TcpTransport caller) {
    await(
        () -> {
          assertEquals(0, caller.trySend(Lane.COLLECTIVE, 1, 0, word(0), 0, 8));
          return caller.evidence(1).isPresent();
        });
    return caller.evidence(1).orElseThrow();
  }

  private Socket stranger() throws IOException {
    Socket socket = new Socket(LOOPBACK, manager1.rails().getFirst().getPort());
    socket.setSoTimeout(30_000);
    strangers.add(socket);
    return socket;
  }

  /** Sends rank 1 a hello with the group's real id, and returns the verdict. */
  private int verdict(GroupKeys keys, byte[] replayedChallenge, int from, int to)
      throws IOException {
    Socket socket = stranger();
    byte[] fresh = socket.getInputStream().readNBytes(Handshake.CHALLENGE_BYTES);
    byte[] hello =
        new Hello(
                Hello.Kind.OPEN,
                KEYS.groupId(),
                Lane.COLLECTIVE,
                from,
                to,
                0,
                0,
                0,
                UUID.randomUUID())
            .encode();
    socket.getOutputStream().write(hello);
    byte[] challenge = replayedChallenge == null ? fresh : replayedChallenge;
    socket.getOutputStream().write(keys.tag(Handshake.HELLO_TAG, challenge, hello));
    return socket.getInputStream().read();
  }
}
