package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.CclOptions;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.Settings;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Connection managers on loopback and transports on them, used directly, without the runtime. */
final class TcpRanks implements AutoCloseable {
  private final List<ConnectionManager> managers = new ArrayList<>();
  private final List<TcpTransport> transports = new ArrayList<>();

  static GroupKeys keys(long seed) {
    byte[] secret = new byte[32];
    new Random(seed).nextBytes(secret);
    return new GroupKeys(secret);
  }

  /** Waits until the condition holds. The test's timeout interrupts it. */
  static void await(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertFalse(Thread.interrupted(), "timed out");
      LockSupport.parkNanos(100_000);
    }
  }

  static HostMemory word(long value) {
    return HostMemory.of(MemorySegment.ofArray(new long[] {value}));
  }

  static void send(TcpTransport from, int peer, long value) {
    await(() -> from.trySend(Lane.COLLECTIVE, peer, value, word(~value), 0, 8) == 8);
  }

  static void expect(TcpTransport at, int peer, long value) {
    await(
        () ->
            at.tryReceive(
                    Lane.COLLECTIVE,
                    peer,
                    (stamp, memory, offset, bytes) -> {
                      assertEquals(value, stamp);
                      assertEquals(
                          -1,
                          word(~value).segment().mismatch(memory.segment().asSlice(offset, bytes)));
                      return bytes;
                    })
                == 8);
  }

  ConnectionManager manager(CclOptions.Builder options) {
    return manager(options, InetAddress.getLoopbackAddress());
  }

  ConnectionManager manager(CclOptions.Builder options, InetAddress address) {
    ConnectionManager manager =
        ConnectionManager.open(
            address, Settings.of(options.build(), Map.of(), Map.of()), managers.size());
    managers.add(manager);
    return manager;
  }

  /** Returns one rank of a group of two. */
  TcpTransport transport(
      ConnectionManager manager, int rank, GroupKeys keys, InetSocketAddress peer) {
    TcpGroup group = new TcpGroup(rank, 2, keys, null);
    manager.add(group);
    TcpTransport transport = new TcpTransport(manager, group, List.of(peer, peer));
    transports.add(transport);
    return transport;
  }

  @Override
  public void close() {
    transports.forEach(TcpTransport::close);
    managers.forEach(ConnectionManager::close);
  }
}
