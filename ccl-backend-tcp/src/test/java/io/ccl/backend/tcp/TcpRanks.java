package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.CclOptions;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.Settings;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  /** Returns one rank of a group of two, which cannot signal. */
  TcpTransport transport(
      ConnectionManager manager, int rank, GroupKeys keys, InetSocketAddress peer) {
    return transport(
        group(manager, rank, keys, false, List.of(List.of(peer), List.of(peer)), new HashMap<>()));
  }

  /**
   * Returns one rank's group.
   *
   * @param addresses where it believes each rank's rails to be
   * @param signalled the groups that get signals, to which it adds this one
   */
  static TcpGroup group(
      ConnectionManager manager,
      int rank,
      GroupKeys keys,
      boolean tls,
      List<List<InetSocketAddress>> addresses,
      Map<Integer, TcpGroup> signalled) {
    InvocationHandler members =
        (_, method, arguments) ->
            switch (method.getName()) {
              case "rank" -> rank;
              case "size" -> addresses.size();
              case "hasLeft" -> false;
              case "signal" -> {
                Optional.ofNullable(signalled.get((Integer) arguments[0]))
                    .ifPresent(to -> to.onSignal(rank, (byte[]) arguments[1]));
                yield null;
              }
              default -> throw new UnsupportedOperationException(method.getName());
            };
    Group group =
        (Group)
            Proxy.newProxyInstance(
                Group.class.getClassLoader(), new Class<?>[] {Group.class}, members);
    TcpGroup tcp = new TcpGroup(manager, group, keys, tls ? TokenTls.context(keys) : null);
    tcp.setAddresses(
        addresses.stream().map(rails -> new TcpAddress(ConnectionSecurity.PLAIN, rails)).toList());
    manager.add(tcp);
    signalled.put(rank, tcp);
    return tcp;
  }

  TcpTransport transport(TcpGroup group) {
    TcpTransport transport = new TcpTransport(group);
    transports.add(transport);
    return transport;
  }

  @Override
  public void close() {
    transports.forEach(TcpTransport::close);
    managers.forEach(ConnectionManager::close);
  }
}
