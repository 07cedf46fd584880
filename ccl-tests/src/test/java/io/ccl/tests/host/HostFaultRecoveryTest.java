package io.ccl.tests.host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A fault in one process or on its host, such as a lack of descriptors, a full heap, an interrupt
 * or a deleted directory, fails at most the communicator whose call meets it.
 */
@EnabledOnOs(value = OS.LINUX, disabledReason = "it needs ulimit, /proc and namespaces")
@Tag("slow")
class HostFaultRecoveryTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  /**
   * A call waits half of the heartbeat timeout for a descriptor, so this shortens the wait to 3 s.
   */
  private static final List<String> SHORT_HEARTBEAT_TIMEOUT = List.of("-Dccl.heartbeat.timeout=6");

  private Jvms jvms;

  @BeforeEach
  void open(@TempDir Path work) {
    jvms = new Jvms(work);
  }

  @AfterEach
  void close() {
    jvms.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cpu", "tcp", "tls", "aeron-ipc", "aeron-udp"})
  void aBriefDescriptorShortageIsSurvived(String backend) throws Exception {
    run(backend, 256, List.of(), "passing shortage");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cpu", "tcp", "aeron-ipc", "aeron-udp"})
  @Execution(ExecutionMode.CONCURRENT)
  void aLastingShortageFailsOnlyThatCallAndNamesTheLimit(String backend) throws Exception {
    run(backend, 256, SHORT_HEARTBEAT_TIMEOUT, "lasting shortage");
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  void tooManyCommunicatorsNameTheLimitAndCanBeClosed() throws Exception {
    run("tcp", 160, SHORT_HEARTBEAT_TIMEOUT, "too many children");
  }

  @Test
  void manyBuffersLeaveDescriptorsForTheProgram() throws Exception {
    run("cpu", 1024, List.of(), "many buffers");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cpu", "tcp", "aeron-ipc", "aeron-udp"})
  void anInterruptFailsOnlyItsOwnCommunicator(String backend) throws Exception {
    run(backend, 1024, List.of(), "interrupts");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cpu", "aeron-ipc", "aeron-udp"})
  void theJobSurvivesDeletionOfItsSharedMemoryDirectory(String backend) throws Exception {
    run(backend, 1024, List.of(), "deleted directory");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aRankThatCannotOpenItsPeersFilesIsSentCopies(int confined) throws Exception {
    List<String> userNamespace = List.of("unshare", "--user", "--map-root-user");
    Jvms.require(userNamespace);
    for (int rank = 0; rank < 2; rank++) {
      List<String> wrapper = rank == confined ? userNamespace : List.of();
      jvms.startRank(wrapper, "cpu", List.of(), HostFaultRank.class.getName(), "none");
    }
    jvms.succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "tcp, full heap",
    "aeron-ipc, full heap",
    "aeron-udp, full heap",
    "tcp, broken logger"
  })
  void theBackendsThreadsSurviveAFullHeapOrABrokenLogger(String backend, String fault)
      throws Exception {
    Process ranks =
        jvms.start(List.of(), backend, List.of("-Xmx32m"), IdleRanks.class.getName(), fault);
    while (ranks.isAlive() && !jvms.output().contains("over")) {
      for (String line : jvms.output().split("\n", -1)) {
        if (line.matches("(tcp|udp) \\d+")) {
          sendJunk(line.startsWith("tcp"), Integer.parseInt(line.substring(4)));
        }
      }
      Thread.sleep(100);
    }
    String output = jvms.succeed();
    assertFalse(output.contains("Exception"), output);
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "tls", "aeron-ipc", "aeron-udp"})
  void aLinkOpensOnceTheReceiversHeapHasRoomAgain(String backend) throws Exception {
    for (int rank = 0; rank < 2; rank++) {
      jvms.startRank(List.of(), backend, List.of("-Xmx32m"), TransportOnlyRank.class.getName());
    }
    String output = jvms.succeed();
    assertFalse(output.contains("Exception"), output);
  }

  @ParameterizedTest
  @CsvSource({"false, one-shot", "true, dissemination"})
  void ranksUnderAQuotaOfOneCoreCountAsOversubscribedUnlessBound(boolean bound, String algorithm)
      throws Exception {
    String allowed =
        Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(line -> line.startsWith("Cpus_allowed_list:"))
            .findFirst()
            .orElseThrow();
    String[] cores = allowed.replaceFirst(".*\\s", "").split("[-,]", -1);
    List<String> wrapper = List.of("taskset", "-c", bound ? cores[0] : String.join(",", cores));
    Jvms.require(bound || cores.length > 1 ? wrapper : List.of("false", "(a second core)"));
    // A CPU quota looks like this to a program: fewer available processors than allowed cores.
    jvms.start(
        wrapper, "cpu", List.of("-XX:ActiveProcessorCount=1"), BarrierChoice.class.getName());
    String output = jvms.succeed();
    assertTrue(output.contains("chose " + algorithm), output);
  }

  private void run(String backend, int descriptors, List<String> flags, String fault)
      throws Exception {
    Path shm = jvms.sharedMemory();
    for (int rank = 0; rank < 2; rank++) {
      jvms.startRank(
          Jvms.withDescriptors(descriptors), backend, flags, HostFaultRank.class.getName(), fault);
    }
    String output = jvms.succeed();
    assertFalse(output.contains("Exception in thread"), output);
    try (Stream<Path> left = Files.walk(shm.getParent())) {
      assertEquals(List.of(), left.filter(path -> !shm.startsWith(path)).toList());
    }
  }

  /** Wakes the backend thread that listens on one of the ranks' ports. */
  private static void sendJunk(boolean tcp, int port) {
    try (DatagramSocket socket = new DatagramSocket(0, LOOPBACK)) {
      if (tcp) {
        new Socket(LOOPBACK, port).close();
      } else {
        socket.send(new DatagramPacket(new byte[8], 8, LOOPBACK, port));
      }
    } catch (IOException closed) {
      // The ranks' exit status tells whether the port should have been open.
    }
  }
}
