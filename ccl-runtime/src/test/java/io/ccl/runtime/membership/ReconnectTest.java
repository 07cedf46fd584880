package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.upTo;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.SocketControlPlane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A control connection that ends while both ranks live is made again, and nothing is lost. */
class ReconnectTest {
  private static final int SIZE = 3;

  private final List<RestartingProxy> proxies = new ArrayList<>();
  private ControlRanks ranks;

  /**
   * Each rank is reached through a proxy, which has an address of its own as another host would.
   */
  @BeforeEach
  void start() throws IOException {
    List<ServerSocketChannel> sockets = new ArrayList<>();
    List<Roster.Entry> entries = new ArrayList<>();
    for (int rank = 0; rank < SIZE; rank++) {
      sockets.add(ControlReactor.bind(InetAddress.getLoopbackAddress(), 0));
      InetAddress host = InetAddress.ofLiteral("127.0.0." + (2 + rank));
      proxies.add(
          new RestartingProxy(host, (InetSocketAddress) sockets.getLast().getLocalAddress()));
      entries.add(new Roster.Entry(0, rank, 0, "host" + rank, rank, proxies.getLast().address));
    }
    Settings settings = ControlRanks.settings(ControlRanks.options().build(), Map.of());
    FailurePolicy policy = FailurePolicy.of(settings);
    byte[] key = Hmac.random();
    JobDirectory directory = new JobDirectory(new Roster(7, entries), key);

    List<Job> jobs = new ArrayList<>();
    for (int rank = 0; rank < SIZE; rank++) {
      SocketControlPlane controlPlane =
          new SocketControlPlane(
              directory.detectorConfig(rank, policy), sockets.get(rank), "ccl-control-" + rank);
      jobs.add(new Job(rank, null, directory, controlPlane, null, policy, settings));
    }
    ranks = new ControlRanks(jobs);
  }

  @AfterEach
  void stop() throws Exception {
    ranks.close();
    for (RestartingProxy proxy : proxies) {
      proxy.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void messagesArriveOnceAndInOrderThoughConnectionsKeepEnding(boolean reset) throws Exception {
    gather(0);
    AtomicInteger drops = new AtomicInteger();
    Future<Object> breaker =
        ControlRanks.fork(
            () -> {
              for (Random random = new Random(1); drops.get() < 20; drops.incrementAndGet()) {
                Thread.sleep(random.nextInt(60));
                proxies.get(random.nextInt(2)).dropConnections(reset);
              }
              return null;
            });
    for (int round = 1; drops.get() < 20; round++) {
      gather(round);
    }
    ControlRanks.result(breaker);
    gather(0);
    upTo(SIZE).forEach(rank -> assertNull(ranks.world(rank).failure()));
  }

  @Test
  void aProxyThatRefusesConnectionsWhileItRestartsIsNoDeath() throws Exception {
    gather(0);
    for (RestartingProxy proxy : proxies) {
      proxy.close();
    }
    Thread.sleep(50);
    for (RestartingProxy proxy : proxies) {
      proxy.listen();
    }
    gather(1);
    upTo(SIZE).forEach(rank -> assertNull(ranks.world(rank).failure()));
  }

  @Test
  void aFailureThatWasLostWithItsConnectionIsSentAgain() throws Exception {
    gather(0);
    proxies.forEach(RestartingProxy::discard);
    ranks.world(2).fail(new CclException("the only word of it"));
    Thread.sleep(100);
    proxies.forEach(proxy -> proxy.dropConnections(false));
    assertSays("the only word of it", ControlRanks.failure(ranks.world(1)));
    assertEquals(
        List.of(SIZE, SIZE, SIZE),
        each(SIZE, rank -> ranks.world(rank).succeed(Reconfiguration.SHRINK).size()));
  }

  @Test
  void aPortThatStaysClosedIsADeath() throws Exception {
    gather(0);
    proxies.get(2).close();
    proxies.get(0).close();
    assertSays("died: its port is closed", ControlRanks.failure(ranks.world(1)));
  }

  private void gather(int round) throws Exception {
    for (List<byte[]> parts :
        each(SIZE, rank -> ranks.world(rank).allGather(upTo(SIZE), part(rank, round)))) {
      upTo(SIZE).forEach(rank -> assertArrayEquals(part(rank, round), parts.get(rank)));
    }
  }

  private static byte[] part(int rank, int round) {
    byte[] bytes = new byte[round % 7 * 5_000];
    new Random(31L * round + rank).nextBytes(bytes);
    return bytes;
  }
}
