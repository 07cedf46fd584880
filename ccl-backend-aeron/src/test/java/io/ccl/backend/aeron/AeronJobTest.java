package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.protocol.DataHeaderFlyweight;
import io.aeron.protocol.HeaderFlyweight;
import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import java.io.IOException;
import java.net.BindException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AeronJobTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final CclOptions.Builder options =
      CclOptions.builder().backend("aeron-udp").timeout(Duration.ofSeconds(60));

  @ParameterizedTest
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void closingStraightAfterACallLosesNothingAThousandTimes(String backend) {
    Ccl.run(
        2,
        options.backend(backend).setting("aeron.term.length", "64KiB").build(),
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

  @ParameterizedTest
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void ranksMayComputeForLongerThanTheHeartbeatTimeout(String backend) {
    Ccl.run(
        2,
        options.backend(backend).heartbeatTimeout(Duration.ofSeconds(2)).build(),
        world -> {
          Sums.check(world, 10);
          assertDoesNotThrow(() -> Thread.sleep(2500));
          Sums.check(world, 1_000_001);
        });
  }

  @ParameterizedTest
  @EnabledOnOs(OS.LINUX)
  @ValueSource(strings = {"aeron-ipc", "aeron-udp"})
  void aClosedCommunicatorsLogsAreFreedWhileTheJobGoesOn(String backend, @TempDir Path shm) {
    Ccl.run(
        2,
        options.backend(backend).shmDir(shm).heartbeatTimeout(Duration.ofHours(1)).build(),
        world -> {
          world.barrier();
          world.barrier();
          Set<String> worlds = mappedLogs(shm);
          world.barrier();
          try (Communicator brief = world.split(0, 0)) {
            Sums.check(brief, 10);
            assertNotEquals(worlds, mappedLogs(shm));
          }
          while (!worlds.equals(mappedLogs(shm))) {
            assertDoesNotThrow(() -> Thread.sleep(50));
          }
          world.barrier();
        });
  }

  @Test
  void junkAndAnotherJobsDatagramsChangeNothing() throws IOException {
    int first = freePorts(4);
    Random random = new Random(5);
    try (DatagramSocket stranger = new DatagramSocket(0, LOOPBACK)) {
      Ccl.run(
          2,
          options.portRange(first, first + 3).build(),
          world -> {
            for (int round = 0; round < 200; round++) {
              for (int i = 0; world.rank() == 0 && i < 40; i++) {
                byte[] bytes = foreignDatagram(random);
                DatagramPacket packet =
                    new DatagramPacket(bytes, bytes.length, LOOPBACK, first + i % 4);
                assertDoesNotThrow(() -> stranger.send(packet));
              }
              Sums.check(world, 1 + 50 * round);
            }
          });
    }
  }

  @Test
  void tooFewPortsAreNamed() throws IOException {
    int first = freePorts(3);

    assertRefused(options.portRange(first, first + 2), "two for each rank");
  }

  @ParameterizedTest
  @CsvSource({
    "aeron-udp, tls, true, Aeron cannot encrypt",
    "aeron-ipc, tls, true, Aeron cannot encrypt",
    "aeron-ipc, host.id, 'a,b', on different hosts",
    "aeron-udp, shm.dir, /no/such/directory, CCL_SHM_DIR",
    "aeron-udp, aeron.term.length, 100000, a power of two",
    "aeron-udp, aeron.mtu, 12, CCL_AERON_MTU"
  })
  void whatCannotWorkIsRefused(String backend, String name, String value, String explanation) {
    assertRefused(options.backend(backend).setting(name, value), explanation);
  }

  @ParameterizedTest
  @CsvSource({
    "127.0.0.1, 1500, 4194304, 1472",
    "::1, 1500, 4194304, 1440",
    "127.0.0.1, 9000, 4194304, 8960",
    "127.0.0.1, 65536, 4194304, 65504",
    "127.0.0.1, 65536, 212992, 53248"
  })
  void datagramsFitTheLinkAndTheWindow(String address, int mtu, int window, int expected) {
    UdpAddress peer = new UdpAddress(InetAddress.ofLiteral(address), 1, 2, mtu, window);

    assertEquals(expected, peer.datagramBytes(mtu, 1 << 20));
  }

  private static Set<String> mappedLogs(Path shm) {
    return assertDoesNotThrow(() -> Files.readAllLines(Path.of("/proc/self/maps"))).stream()
        .filter(line -> line.contains(shm.toString()) && line.contains(".logbuffer"))
        .map(line -> line.substring(line.indexOf('/'), line.indexOf(".logbuffer")))
        .collect(Collectors.toSet());
  }

  private static void assertRefused(CclOptions.Builder job, String explanation) {
    RuntimeException refusal =
        assertThrows(RuntimeException.class, () -> Ccl.run(2, job.build(), Communicator::barrier));
    assertTrue(
        refusal instanceof CclException || refusal instanceof IllegalArgumentException,
        refusal::toString);
    assertTrue(refusal.getMessage().contains(explanation), refusal::toString);
  }

  /** Returns noise, or an Aeron frame of some type, whole or cut short, with foreign ids. */
  private static byte[] foreignDatagram(Random random) {
    byte[] bytes = new byte[random.nextBoolean() ? SetupMessage.BYTES : random.nextInt(200)];
    random.nextBytes(bytes);
    if (bytes.length >= HeaderFlyweight.MIN_HEADER_LENGTH && random.nextInt(4) > 0) {
      ByteBuffer.wrap(bytes)
          .order(ByteOrder.LITTLE_ENDIAN)
          .putInt(bytes.length)
          .put(HeaderFlyweight.CURRENT_VERSION)
          .put((byte) DataHeaderFlyweight.BEGIN_AND_END_FLAGS)
          .putShort((short) random.nextInt(HeaderFlyweight.HDR_TYPE_RTTM + 1));
    }
    return bytes;
  }

  /** Returns the first of {@code count} consecutive free ports, below the ephemeral range. */
  private static int freePorts(int count) throws IOException {
    List<DatagramSocket> run = new ArrayList<>();
    int port = 20_000 + (int) (ProcessHandle.current().pid() % 10_000);
    for (; run.size() < count; port++) {
      try {
        run.add(new DatagramSocket(port, LOOPBACK));
      } catch (BindException taken) {
        run.forEach(DatagramSocket::close);
        run.clear();
      }
    }
    run.forEach(DatagramSocket::close);
    return port - count;
  }
}
