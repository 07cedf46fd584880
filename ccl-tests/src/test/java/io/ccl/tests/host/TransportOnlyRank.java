package io.ccl.tests.host;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankTransport;
import io.ccl.spi.Settings;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * One of two ranks that use a transport without the runtime. Rank 0 makes its first send while rank
 * 1's heap is full, so that only the backend's own threads run out of memory.
 */
public final class TransportOnlyRank implements Group {
  private record Context(
      int rank, int size, int localRank, int localSize, InetAddress address, Settings settings)
      implements RankContext {}

  private static final long STAMP = 0x1234_5678_9abcL;

  private final int rank = Integer.getInteger("ccl.rank");
  private final Path rendezvous = Path.of(System.getProperty("ccl.rendezvous"));
  private final File heapSignal = rendezvous.resolve("heap").toFile();
  private int exchanges;

  private TransportOnlyRank() {}

  public static void main(String[] args) {
    new TransportOnlyRank().run();
  }

  private void run() {
    CclOptions options =
        CclOptions.builder()
            .tls(Boolean.getBoolean("ccl.tls"))
            .shmDir(Path.of(System.getProperty("ccl.shm.dir")))
            .build();
    Settings settings = Settings.of(options, Map.of(), Map.of());
    Backend backend =
        ServiceLoader.load(Backend.class).stream()
            .map(ServiceLoader.Provider::get)
            .filter(found -> found.name().equals(System.getProperty("ccl.backend")))
            .findFirst()
            .orElseThrow();
    RankContext context = new Context(rank, 2, rank, 2, InetAddress.getLoopbackAddress(), settings);
    try (RankBackend opened = backend.open(context);
        RankTransport transport = opened.connect(this)) {
      allGather(new byte[0]);
      if (rank == 0) {
        awaitPeersFullHeap();
      } else {
        holdFullHeap();
      }
      transfer(transport);
      allGather(new byte[0]);
    }
  }

  /** Writes one byte to a file before it fills the heap, and a second when the heap is full. */
  private void holdFullHeap() {
    try (FileOutputStream file = new FileOutputStream(heapSignal)) {
      Runnable signal =
          () -> {
            try {
              file.write(0);
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          };
      FullHeap.hold(2_000_000_000, signal);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void awaitPeersFullHeap() {
    while (heapSignal.length() < 2) {
      FullHeap.sleep(1);
    }
  }

  private void transfer(RankTransport transport) {
    Lane lane = Lane.COLLECTIVE;
    HostMemory word = HostMemory.of(MemorySegment.ofArray(new long[1]));
    if (rank == 0) {
      await(transport, () -> transport.trySend(lane, 1, STAMP, word, 0, 8) == 8);
      await(transport, () -> transport.flush(lane));
    } else {
      await(transport, () -> transport.tryReceive(lane, 0, TransportOnlyRank::check) == 8);
    }
  }

  private static long check(long stamp, HostMemory memory, long offset, long bytes) {
    assertEquals(STAMP, stamp);
    return bytes;
  }

  private void await(RankTransport transport, BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertEquals(Optional.empty(), transport.evidence(1 - rank));
      FullHeap.sleep(1);
    }
  }

  @Override
  public List<byte[]> allGather(byte[] own) {
    exchanges++;
    Path peers = rendezvous.resolve(exchanges + "-" + (1 - rank));
    try {
      Files.move(
          Files.write(rendezvous.resolve("next-" + rank), own),
          rendezvous.resolve(exchanges + "-" + rank));
      while (!Files.exists(peers)) {
        FullHeap.sleep(1);
      }
      byte[] other = Files.readAllBytes(peers);
      return rank == 0 ? List.of(own, other) : List.of(other, own);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return 2;
  }

  @Override
  public int host(int of) {
    return 0;
  }

  @Override
  public byte[] secret() {
    return new byte[32];
  }

  @Override
  public <V> Optional<V> shared(Class<V> type, Supplier<V> factory) {
    return Optional.empty();
  }

  @Override
  public void checkAlive() {}

  @Override
  public RankTransport openDefaultTransport() {
    throw new UnsupportedOperationException();
  }
}
