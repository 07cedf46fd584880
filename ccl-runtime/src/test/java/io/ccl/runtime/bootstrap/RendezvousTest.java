package io.ccl.runtime.bootstrap;

import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.fork;
import static io.ccl.runtime.membership.ControlRanks.freePort;
import static io.ccl.runtime.membership.ControlRanks.join;
import static io.ccl.runtime.membership.ControlRanks.options;
import static io.ccl.runtime.membership.ControlRanks.result;
import static io.ccl.runtime.membership.ControlRanks.upTo;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.internal.HostNames;
import io.ccl.runtime.membership.ControlRanks;
import io.ccl.runtime.membership.Job;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.Encoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RendezvousTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @TempDir Path directory;
  private final int port = freePort();
  private final String address = "localhost:" + port;

  @ParameterizedTest
  @ValueSource(strings = {"", "a secret of some length"})
  void neitherTokenNorSecretCrossesTheNetwork(String token) throws Exception {
    try (RecordingProxy relay = new RecordingProxy(port);
        ControlRanks ranks =
            new ControlRanks(
                each(
                    3,
                    rank ->
                        join(rank, 3, rank == 0 ? address : relay.address(), "token", token)))) {
      assertWorks(ranks);
      assertTrue(relay.hasCarried(HostNames.ofSystem().getBytes(UTF_8)));
      assertFalse(relay.hasCarried(ranks.world(1).secret()));
      assertFalse(relay.hasCarried("a secret".getBytes(UTF_8)));
      assertTrue(ranks.jobs.get(1).context().address().isLoopbackAddress());
    }
  }

  @Test
  void meetsOverIpv6() throws Exception {
    boolean available = NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null;
    assumeTrue(available || Boolean.parseBoolean(System.getenv("CI")), "this host has no ::1");
    assertWorks(new ControlRanks(each(2, rank -> join(rank, 2, "[::1]:" + port, "token", "t"))));
  }

  @Test
  void oneAddressServesJobAfterJob() throws Exception {
    for (String status : List.of(address, directory.toString())) {
      each(
          3,
          rank -> {
            for (int round = 0; round < 10; round++) {
              try (Job job = join(rank, 3, status, "token", "t")) {
                byte[] own = {(byte) round};
                assertArrayEquals(own, job.world().allGather(upTo(3), own).get((rank + 1) % 3));
                job.world().leave();
              }
            }
            return null;
          });
    }
    assertEquals(List.of(), files());
  }

  @Test
  void meetsThroughTheCallersFunction() throws Exception {
    List<CompletableFuture<byte[]>> parts =
        Stream.generate(CompletableFuture<byte[]>::new).limit(3).toList();
    ControlRanks ranks =
        new ControlRanks(
            each(
                3,
                rank -> {
                  Function<byte[], List<byte[]>> allGather =
                      own -> {
                        assertTrue(parts.get(rank).complete(own), "it is called once");
                        return parts.stream().map(CompletableFuture::join).toList();
                      };
                  return join(
                      options("host.id", "h" + rank % 2)
                          .rank(rank)
                          .worldSize(3)
                          .rendezvous(allGather),
                      Map.of());
                }));
    assertEquals(List.of(0, 1, 0), upTo(3).stream().map(ranks.world(1)::host).toList());
    assertWorks(ranks);
  }

  @Test
  void aWrongFunctionIsNamed() {
    var rankZero = options().rank(0).worldSize(2);
    assertRefused(
        "returned 1 parts for a world of 2", () -> join(rankZero.rendezvous(List::of), Map.of()));
    assertRefused(
        "wrong part 1",
        () -> join(rankZero.rendezvous(own -> List.of(own, new byte[9])), Map.of()));
  }

  @Test
  void aTimeoutListsTheRanksThatNeverCame() throws Exception {
    String status = directory.toString();
    Future<Job> rankZero = fork(() -> join(0, 6, status));
    ControlRanks.await(() -> !files().isEmpty());
    var e = assertThrows(CclTimeoutException.class, () -> join(2, 6, status, "timeout", "1s"));
    assertEquals(List.of(1, 3, 4, 5), e.missingRanks());
    assertRefused("ranks 1, 3-5 never came", () -> result(rankZero));
    assertEquals(List.of(), files());

    e = assertThrows(CclTimeoutException.class, () -> join(1, 2, address, "timeout", "100ms"));
    assertEquals(List.of(0), e.missingRanks());
  }

  @Test
  void twoClaimsToOneRankStopAll() throws Exception {
    each(
        3,
        i -> assertRefused("two processes claim rank 1", () -> join(Math.min(i, 1), 3, address)));
  }

  @Test
  void unequalWorldSizesStopAll() throws Exception {
    each(
        2, rank -> assertRefused("world size is 2 on rank 0", () -> join(rank, 2 + rank, address)));
  }

  @Test
  void anotherVersionIsRefusedByName() throws Exception {
    try (ServerSocket newer = new ServerSocket(port, 1, LOOPBACK)) {
      Future<Job> visitor = fork(() -> join(1, 2, address));
      try (Socket socket = newer.accept()) {
        socket.getOutputStream().write(greeting("ccl<", ControlSession.VERSION + 1));
        assertRefused("it speaks version " + (ControlSession.VERSION + 1), () -> result(visitor));
      }
    }
  }

  @Test
  void aSecondJobInOneDirectoryIsRefusedAndTheFirstForms() throws Exception {
    String status = directory.toString();
    Future<Job> first = fork(() -> join(0, 2, status));
    ControlRanks.await(() -> files().equals(List.of("ccl-rendezvous")));
    assertEquals(
        PosixFilePermissions.fromString("rw-------"),
        Files.getPosixFilePermissions(directory.resolve("ccl-rendezvous")));
    assertRefused("another rank 0", () -> join(0, 2, status));
    Job second = join(1, 2, status);
    assertWorks(new ControlRanks(List.of(result(first), second)));
  }

  @Test
  void filesOfACrashedRunAreReplaced() throws Exception {
    String status = directory.toString();
    Path file = directory.resolve("ccl-rendezvous");
    Future<Job> crashed = fork(() -> join(0, 2, status));
    ControlRanks.await(() -> Files.exists(file));
    byte[] stale = Files.readAllBytes(file);
    crashed.cancel(true);
    ControlRanks.await(() -> files().isEmpty());
    for (byte[] content : List.of(stale, "junk".getBytes(UTF_8))) {
      Files.write(file, content);
      Future<Job> early = fork(() -> join(1, 2, status));
      Thread.sleep(100);
      assertWorks(new ControlRanks(List.of(join(0, 2, status), result(early))));
    }
  }

  @Test
  void aTakenPortIsNamed() throws Exception {
    try (ServerSocket other = new ServerSocket(port, 1, LOOPBACK)) {
      assertRefused("has port " + port, () -> join(0, 2, address));
      assertRefused(
          "CCL_PORT_RANGE", () -> join(0, 2, directory.toString(), "port.range", "" + port));
    }
  }

  @Test
  void aRangeWithTooFewPortsStopsAll() throws Exception {
    String range = "" + freePort();
    each(2, rank -> assertRefused(range, () -> join(rank, 2, address, "port.range", range)));
  }

  @Test
  void strangersAreDroppedAndTheJobForms() throws Exception {
    Future<Job> rankZero = fork(() -> join(0, 2, address, "token", "right"));
    assertRefused("another token", () -> join(1, 2, address, "token", "wrong"));
    assertRefused("another token", () -> join(1, 2, address));
    byte[] hugeLength =
        new Encoder()
            .raw(greeting("ccl>", ControlSession.VERSION))
            .int32(Integer.MAX_VALUE)
            .toBytes();
    List<Socket> strangers = new ArrayList<>();
    for (byte[] words :
        List.of(
            "GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8),
            greeting("ccl>", 99),
            new Encoder().raw(hugeLength).raw(new byte[28]).toBytes(),
            hugeLength,
            new byte[0])) {
      strangers.add(new Socket(LOOPBACK, port));
      strangers.getLast().getOutputStream().write(words);
    }
    for (Socket dropped : strangers.subList(0, 3)) {
      awaitEnd(dropped);
    }
    Job rankOne = join(1, 2, address, "token", "right");
    assertWorks(new ControlRanks(List.of(result(rankZero), rankOne)));
    for (Socket stranger : strangers) {
      awaitEnd(stranger);
      stranger.close();
    }
  }

  @Test
  void listeningBeyondLoopbackNeedsAToken() {
    for (String status : List.of("node7:29400", "192.0.2.1:29400", "0.0.0.0:29400")) {
      assertSays(
          "CCL_ALLOW_UNAUTHENTICATED",
          assertThrows(IllegalArgumentException.class, () -> join(0, 2, status)));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"host:", ":80", "host:0", "host:65536", "::1:80", "[::g]:80", "a b:80"})
  void aBadAddressNamesTheSetting(String status) {
    assertSays(
        "CCL_RENDEZVOUS", assertThrows(IllegalArgumentException.class, () -> join(0, 2, status)));
  }

  @Test
  void theInterfaceGivesTheAddress() throws Exception {
    String name = NetworkInterface.getByInetAddress(LOOPBACK).getName();
    try (ControlRanks ranks = ControlRanks.start(ControlRanks.Mode.SOCKETS, 2, "interface", name)) {
      assertEquals(LOOPBACK, ranks.jobs.get(1).context().address());
    }
    assertSays(
        name,
        assertThrows(IllegalArgumentException.class, () -> join(0, 2, address, "interface", "x9")));
  }

  private static void assertWorks(ControlRanks ranks) throws Exception {
    try (ranks) {
      int size = ranks.jobs.size();
      for (var secrets :
          each(size, rank -> ranks.world(rank).allGather(upTo(size), ranks.world(rank).secret()))) {
        secrets.forEach(secret -> assertArrayEquals(ranks.world(0).secret(), secret));
      }
    }
  }

  private static CclException assertRefused(String words, Executable join) {
    CclException e = assertThrows(CclException.class, join);
    assertSays(words, e);
    return e;
  }

  private static byte[] greeting(String magic, int version) {
    return new Encoder()
        .raw(magic.getBytes(UTF_8))
        .int32(version)
        .int32(1)
        .raw(new byte[32])
        .toBytes();
  }

  private static void awaitEnd(Socket socket) throws IOException {
    socket.setSoTimeout(60_000);
    try {
      socket.getInputStream().readAllBytes();
    } catch (SocketException reset) {
      // A reset also ends the connection.
    }
  }

  private List<String> files() {
    return List.of(directory.toFile().list());
  }
}
