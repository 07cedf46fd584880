package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TcpJobTest {
  private final CclOptions.Builder options =
      CclOptions.builder().backend("tcp").timeout(Duration.ofSeconds(60));

  @Test
  void closingStraightAfterACallLosesNothingAThousandTimes() {
    Ccl.run(
        2,
        options.build(),
        world -> {
          for (int round = 0; round < 1000; round++) {
            int root = round / 2 % 2;
            int[] expected = IntStream.range(round, round + 3000).toArray();
            int[] data = world.rank() == root ? expected : new int[expected.length];
            try (Communicator brief = world.split(0, 0)) {
              brief.broadcast(data, root);
              if (round % 2 == 0) {
                brief.barrier();
              }
            }
            assertArrayEquals(expected, data);
          }
        });
  }

  @Test
  void theCallersSslContextIsUsed() throws Exception {
    Identity known = Identity.named("known");

    Ccl.run(3, options.sslContext(known.trusting(known)).build(), TcpJobTest::sumUnderTls);

    options.sslContext(known.trusting(Identity.named("other")));
    CclException refusal =
        assertThrows(CclException.class, () -> Ccl.run(2, options.build(), Communicator::barrier));
    assertTrue(refusal.getMessage().contains("TLS handshake failed"), refusal::toString);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anErrorFromTheCallersSslContextIsNamedAndNoRankIsTakenForLost(boolean asClient)
      throws Exception {
    Identity known = Identity.named("known");
    SSLContext context = known.trusting(new Throwing(asClient));

    CclException failure =
        assertThrows(
            CclException.class,
            () -> Ccl.run(2, options.sslContext(context).build(), Communicator::barrier));
    assertTrue(failure.getMessage().contains("while making a connection"), failure::toString);
    assertTrue(failure.getMessage().contains("no trust store"), failure::toString);
  }

  @Test
  void oneSettingTurnsTlsOn() {
    Ccl.run(3, options.tls(true).build(), TcpJobTest::sumUnderTls);
  }

  @Test
  void aRankThatAskedForTlsNeverTalksWithout(@TempDir Path rendezvous) {
    options.worldSize(2).rendezvous(rendezvous.toString()).token("a token for both ranks");
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Future<Communicator>> joins =
          IntStream.range(0, 2)
              .mapToObj(rank -> options.rank(rank).tls(rank == 0).build())
              .map(own -> threads.submit(() -> Ccl.join(own)))
              .toList();

      for (Future<Communicator> join : joins) {
        Throwable refusal = assertThrows(ExecutionException.class, join::get).getCause();
        assertInstanceOf(CclException.class, refusal);
        assertTrue(refusal.getMessage().matches("(?is).*tls.*"), refusal::toString);
      }
    }
  }

  /** Throws an error at one end of a connection, and trusts anyone at the other. */
  private record Throwing(boolean asClient) implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) {
      throwIf(!asClient);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) {
      throwIf(asClient);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }

    private static void throwIf(boolean condition) {
      if (condition) {
        throw new LinkageError("no trust store");
      }
    }
  }

  private static void sumUnderTls(Communicator world) {
    int[] data = IntStream.range(0, 300_001).map(i -> i * (world.rank() + 1)).toArray();
    world.allReduce(data, ReduceOp.SUM);
    assertArrayEquals(IntStream.range(0, data.length).map(i -> 6 * i).toArray(), data);
    assertEquals("tcp+tls", world.lastStats().transport());
  }
}
