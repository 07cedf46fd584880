package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.aeron.ExclusivePublication;
import io.ccl.CclOptions;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.Lane;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.agrona.LangUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AeronNodeTest {
  private static final Group ALIVE =
      (Group)
          Proxy.newProxyInstance(
              Group.class.getClassLoader(), new Class<?>[] {Group.class}, (_, _, _) -> null);

  @Test
  void aStreamThatNeverEndsIsClosedInTime(@TempDir Path shm) throws IOException {
    String channel = "aeron:udp?endpoint=127.0.0.1:" + freePort();
    AeronNode node = new AeronNode(settings(shm));
    try {
      GroupIds ids = new GroupIds(new byte[32]);
      int session = ids.session(Lane.COLLECTIVE, 0);
      node.errors().watch(ids, 1);
      InboundStream inbound = new InboundStream(node.own(), MediaType.UDP);
      inbound.subscribe(node, channel, 1, session, ALIVE);
      long id =
          node.own()
              .aeron()
              .asyncAddExclusivePublication(
                  channel + "|session-id=" + session + "|term-length=64k", 1);
      runUntil(node, inbound::isOpen);
      ExclusivePublication neverClosed = node.own().aeron().getExclusivePublication(id);
      runUntil(node, neverClosed::isConnected);

      node.closeOnceEnded(inbound);

      runUntil(node, () -> inbound.failure() != null);
      assertFalse(neverClosed.isClosed());
    } finally {
      node.close();
    }
  }

  @Test
  void aSinksCheckedExceptionComesThroughAndSkipsNothing(@TempDir Path shm) {
    AeronNode node = new AeronNode(settings(shm));
    try {
      InboundStream inbound = new InboundStream(node.own(), MediaType.IPC);
      inbound.subscribe(node, "aeron:ipc?alias=test", 1, 7, ALIVE);
      long id =
          node.own()
              .aeron()
              .asyncAddExclusivePublication("aeron:ipc?session-id=7|term-length=64k", 1);
      runUntil(node, inbound::isOpen);
      ExclusivePublication stream = node.own().aeron().getExclusivePublication(id);
      runUntil(node, () -> stream.offer(new UnsafeBuffer(new byte[24])) > 0);
      IOException checked = new IOException("from an operator");

      FragmentSink throwing =
          (_, _, _, _) -> {
            LangUtil.rethrowUnchecked(checked);
            return 0;
          };
      assertSame(checked, assertThrows(IOException.class, () -> inbound.receive(throwing)));

      assertEquals(24, inbound.receive((_, _, _, bytes) -> bytes));
    } finally {
      node.close();
    }
  }

  private static AeronSettings settings(Path shm) {
    return AeronSettings.of(
        Settings.of(
            CclOptions.builder().shmDir(shm).heartbeatTimeout(Duration.ofSeconds(2)).build(),
            Map.of(),
            Map.of()));
  }

  private static void runUntil(AeronNode node, BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertFalse(Thread.interrupted(), "timed out");
      node.runInBackground();
      LockSupport.parkNanos(1_000_000);
    }
  }

  private static int freePort() throws IOException {
    try (DatagramSocket probe = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      return probe.getLocalPort();
    }
  }
}
