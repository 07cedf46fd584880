package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.aeron.ExclusivePublication;
import io.ccl.spi.Group;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HubTest {
  private static final Group ALIVE =
      (Group)
          Proxy.newProxyInstance(
              Group.class.getClassLoader(), new Class<?>[] {Group.class}, (_, _, _) -> null);

  @Test
  void aStreamThatNeverEndsIsClosedInTime(@TempDir Path shm) throws IOException {
    String channel = "aeron:udp?endpoint=127.0.0.1:" + freePort();
    Hub hub =
        new Hub(
            new AeronSettings(
                Optional.empty(), shm, 0, Optional.empty(), List.of(), Duration.ofSeconds(2)));
    try {
      Inbound inbound = new Inbound(hub.own(), Kind.UDP);
      inbound.subscribe(hub, channel, 1, 7, ALIVE);
      long id =
          hub.own()
              .aeron()
              .asyncAddExclusivePublication(channel + "|session-id=7|term-length=64k", 1);
      settleUntil(hub, inbound::isOpen);
      ExclusivePublication neverClosed = hub.own().aeron().getExclusivePublication(id);
      settleUntil(hub, neverClosed::isConnected);

      hub.closeOnceEnded(inbound);

      settleUntil(hub, () -> inbound.breakage() != null);
      assertFalse(neverClosed.isClosed());
    } finally {
      hub.close();
    }
  }

  private static void settleUntil(Hub hub, BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertFalse(Thread.interrupted(), "timed out");
      hub.settle();
      LockSupport.parkNanos(1_000_000);
    }
  }

  private static int freePort() throws IOException {
    try (DatagramSocket probe = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }
}
