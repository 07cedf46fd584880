package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.ccl.Ccl;
import io.ccl.DeviceBuffer;
import io.ccl.spi.Backend;
import io.ccl.spi.Lane;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.TestBackends;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * A peer whose link cannot be flushed does not block sends to other peers. The transport here never
 * finishes flushing to rank 1, as happens with TLS when a peer is not receiving.
 */
class BlockedPeerTest {
  private final AtomicBoolean full = new AtomicBoolean(true);

  @Test
  void aLongSendToAnotherPeerCompletes() {
    int[] sent = IntStream.range(0, 1 << 18).toArray();
    Ccl.run(
        3,
        ThreadRanks.options()
            .backend(withBlockedFlush(Backend.class, TestBackends.named("cpu")))
            .build(),
        world -> {
          if (world.rank() == 0) {
            world.send(DeviceBuffer.wrap(sent), 2, 0);
            full.set(false);
          } else if (world.rank() == 2) {
            int[] received = new int[sent.length];
            world.receive(DeviceBuffer.wrap(received), 0, 0);
            assertArrayEquals(sent, received);
          }
          until(() -> !full.get());
        });
  }

  private <T> T withBlockedFlush(Class<T> type, T inner) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              if (method.getName().equals("flush")
                  && full.get()
                  && Lane.MESSAGE.equals(arguments[0])
                  && (arguments.length == 1 || arguments[1].equals(1))) {
                return false;
              }
              return switch (method.invoke(inner, arguments)) {
                case RankBackend backend -> withBlockedFlush(RankBackend.class, backend);
                case RankTransport transport -> withBlockedFlush(RankTransport.class, transport);
                case Object other -> other;
                case null -> null;
              };
            }));
  }
}
