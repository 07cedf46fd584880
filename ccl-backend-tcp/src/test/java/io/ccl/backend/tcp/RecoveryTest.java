package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.TcpRanks.await;
import static io.ccl.backend.tcp.TcpRanks.expect;
import static io.ccl.backend.tcp.TcpRanks.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Links whose connections break, or cannot be made. {@code .ci/checks/links} uses a real firewall.
 */
class RecoveryTest {
  private final TcpRanks ranks = new TcpRanks();
  private final Map<Integer, TcpGroup> groups = new ConcurrentHashMap<>();
  private final List<TcpTransport> transports = new ArrayList<>();

  /** It is bound but does not listen, so its port refuses connections. */
  private final Socket blocked = new Socket();

  @AfterEach
  void close() throws IOException {
    ranks.close();
    blocked.close();
  }

  @ParameterizedTest
  @CsvSource({"1, false", "3, false", "2, true"})
  void bytesArriveOnceAndInOrderThroughAnyNumberOfResets(int rails, boolean tls)
      throws IOException {
    open(2, rails, tls, (_, _) -> false);
    Random random = new Random(rails);
    List<Stream> streams = List.of(new Stream(0, 1, 12_000_003), new Stream(1, 0, 5_000_000));
    long nextReset = 0;
    while (!streams.stream().allMatch(Stream::hasArrived)) {
      assertFalse(Thread.interrupted(), "timed out");
      Stream stream = streams.get(random.nextInt(2));
      if (random.nextBoolean()) {
        stream.send(random);
      } else {
        stream.receive(random);
      }
      if (streams.getFirst().received > nextReset) {
        nextReset += random.nextInt(800_000);
        reset(random.nextInt(2), random.nextInt(rails));
      }
    }
    assertTrue(groups.get(0).slot(Lane.COLLECTIVE, 1).generation() >= 5);
    assertEquals(Optional.empty(), transports.get(0).evidence(1));
    await(() -> transports.get(0).drain() && transports.get(1).drain());
  }

  @Test
  void flushedBytesAreSentAgainWhileTheSenderMakesNoCall() throws IOException {
    open(2, 1, false, (_, _) -> false);
    send(transports.get(0), 1, 1);
    expect(transports.get(1), 0, 1);
    send(transports.get(0), 1, 2);
    await(() -> transports.get(0).flush(Lane.COLLECTIVE));
    reset(1, 0);
    expect(transports.get(1), 0, 2);
  }

  @Test
  void aRankThatCannotBeReachedConnectsFromItsSide() throws IOException {
    open(2, 1, false, (from, _) -> from == 0);
    send(transports.get(0), 1, 1);
    await(transports.get(0)::drain);
    transports.get(0).close();
    expect(transports.get(1), 0, 1);
  }

  @Test
  void ranksThatCannotReachEachOtherAreRelayedByOneThatBothReach() throws IOException {
    // Rank 2 cannot reach rank 0 either, so the first rank to be tried fails.
    open(4, 1, true, (from, to) -> from * to == 2 || (from == 2 && to == 0));
    Stream stream = new Stream(1, 2, 3_000_000);
    Random random = new Random(1);
    await(
        () -> {
          stream.send(random);
          stream.receive(random);
          return stream.hasArrived();
        });
    assertFalse(transports.get(3).drain(), "the relay must not close yet");
    await(transports.get(1)::drain);
    transports.get(1).close();
    await(transports.get(3)::drain);
    await(() -> transports.get(2).evidence(1).isPresent());
  }

  private void open(int size, int rails, boolean tls, BiPredicate<Integer, Integer> isBlocked)
      throws IOException {
    blocked.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    List<InetSocketAddress> nowhere = List.of((InetSocketAddress) blocked.getLocalSocketAddress());
    List<ConnectionManager> managers =
        IntStream.range(0, size)
            .mapToObj(_ -> ranks.manager(CclOptions.builder().setting("tcp.rails", "" + rails)))
            .toList();
    for (int rank = 0; rank < size; rank++) {
      int from = rank;
      List<List<InetSocketAddress>> addresses =
          IntStream.range(0, size)
              .mapToObj(
                  to -> from != to && isBlocked.test(from, to) ? nowhere : managers.get(to).rails())
              .toList();
      transports.add(
          ranks.transport(
              TcpRanks.group(managers.get(rank), rank, TcpRanks.keys(1), tls, addresses, groups)));
    }
  }

  /** Closes a socket under a rank, which discards what it has not read. */
  private void reset(int rank, int rail) {
    TcpChannel channel =
        groups.get(rank).slot(Lane.COLLECTIVE, 1 - rank).connections().channel(rail);
    if (channel != null) {
      channel.close();
    }
  }

  /** Random bytes from one rank to another, in offers of random lengths. */
  private final class Stream {
    final int from;
    final int to;
    final HostMemory bytes;
    long offerEnd;
    long sent;
    long received;

    Stream(int from, int to, int length) {
      byte[] data = new byte[length];
      new Random(length).nextBytes(data);
      this.from = from;
      this.to = to;
      this.bytes = HostMemory.of(MemorySegment.ofArray(data));
    }

    boolean hasArrived() {
      return received == bytes.byteSize();
    }

    void send(Random random) {
      if (sent == offerEnd) {
        offerEnd = Math.min(bytes.byteSize(), sent + 1 + random.nextInt(1 << random.nextInt(21)));
      }
      if (sent < offerEnd) {
        sent += transports.get(from).trySend(Lane.COLLECTIVE, to, 7, bytes, sent, offerEnd - sent);
      }
      transports.get(from).flush(Lane.COLLECTIVE);
    }

    void receive(Random random) {
      received +=
          transports
              .get(to)
              .tryReceive(
                  Lane.COLLECTIVE,
                  from,
                  (_, memory, offset, length) -> {
                    assertEquals(
                        -1,
                        memory
                            .segment()
                            .asSlice(offset, length)
                            .mismatch(bytes.segment().asSlice(received, length)),
                        "at " + received);
                    return random.nextBoolean() ? length : random.nextLong(length) & -8;
                  });
    }
  }
}
