package io.ccl.runtime.bootstrap;

import static io.ccl.runtime.bootstrap.LaunchersTest.launch;
import static io.ccl.runtime.bootstrap.LaunchersTest.parse;
import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.fork;
import static io.ccl.runtime.membership.ControlRanks.result;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.runtime.membership.ControlRanks;
import io.ccl.runtime.membership.Job;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Where the ranks of a launcher meet when CCL_RENDEZVOUS is not set. */
@Isolated("it changes system properties")
class LauncherRendezvousTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final long JOB = ProcessHandle.current().pid();

  private final String temporary = System.getProperty("java.io.tmpdir");
  private final String user = System.getProperty("user.name");
  @TempDir private Path first;
  @TempDir private Path second;

  @AfterEach
  void restoreProperties() {
    System.setProperty("java.io.tmpdir", temporary);
    System.setProperty("user.name", user);
  }

  @Test
  void torchrunLeavesTheNextPortToAnotherJobsStore() throws Exception {
    int store = ControlRanks.freePort();
    try (ServerSocketChannel otherJob = listen(store)) {
      each(2, rank -> exchange(torchrun(store - 1, rank), 7));
      assertNull(otherJob.accept());
    }
  }

  @Test
  void torchrunMeetsAtTheNextPortWhereOnlyThatIsOpen() throws Exception {
    int next = ControlRanks.freePort();
    String atNext = "CCL_RENDEZVOUS=127.0.0.1:" + next + " ";
    for (int limited = 0; limited < 2; limited++) {
      int its = limited;
      each(2, rank -> exchange((rank == its ? atNext : "") + torchrun(next - 1, rank), 7));
    }
  }

  @Test
  void aSecondRankZeroOfAStepIsRefused() throws Exception {
    String step = slurm("localhost", 1);
    Future<?> first = fork(() -> exchange(step + "SLURM_PROCID=0", 7));
    awaitListener(portOf(step));
    assertSays(
        "rank 0", assertThrows(CclException.class, () -> exchange(step + "SLURM_PROCID=0", 7)));
    exchange(step + "SLURM_PROCID=1", 7);
    result(first);
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "all of 127.0.0.0/8 must be loopback")
  void slurmFindsRankZeroOnAnyNode() throws Exception {
    String step = slurm("127.0.0.[1-3]", 2);
    try (ServerSocketChannel _ = listen(portOf(step))) {
      each(
          2,
          rank ->
              exchange(
                  step + "SLURM_PROCID=" + rank + " SLURMD_NODENAME=127.0.0." + (3 - rank), 7));
    }
  }

  @Test
  void slurmStepsThatHaveOnePortAndTokenStayApart() throws Exception {
    Map<Integer, String> byPort = new HashMap<>();
    String step = slurm("localhost", 3);
    for (int id = 4; byPort.putIfAbsent(portOf(step), step) == null; id++) {
      step = slurm("localhost", id);
    }
    List<String> steps = List.of(byPort.get(portOf(step)), step);
    Future<?> waiting = fork(() -> exchange(steps.get(0) + "SLURM_PROCID=0", 10));
    awaitListener(portOf(step));
    each(2, rank -> exchange(steps.get(1) + "SLURM_PROCID=" + rank, 20));
    exchange(steps.get(0) + "SLURM_PROCID=1", 10);
    result(waiting);
  }

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "it has no /tmp")
  void ranksWithSeparateTemporaryDirectoriesMeet() throws Exception {
    String step = slurm("localhost", 0) + "SLURM_STEP_NUM_NODES=1 CCL_TOKEN= ";
    Future<?> rankZero = startInAnotherTemporaryDirectory(step + "SLURM_PROCID=0");
    exchange(step + "SLURM_PROCID=1", 7);
    result(rankZero);
    assertFalse(Files.exists(copyOfNotice(step + "SLURM_PROCID=1")));
  }

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "it has no /tmp")
  void ranksThatShareNoDirectoryNeedAToken() throws Exception {
    String step = slurm("localhost", 0) + "SLURM_STEP_NUM_NODES=1 ";
    Future<?> rankZero = startInAnotherTemporaryDirectory(step + "SLURM_PROCID=0");
    // Another name leads to another directory in /tmp, as a container's own /tmp would.
    String stranger = "test-" + JOB;
    System.setProperty("user.name", stranger);
    try {
      CclException refusal =
          assertThrows(CclException.class, () -> exchange(step + "SLURM_PROCID=1 CCL_TOKEN=", 7));
      assertSays("separate temporary directories. On all of them, set CCL_TOKEN", refusal);
      exchange(step + "SLURM_PROCID=1", 7);
      result(rankZero);
    } finally {
      Files.deleteIfExists(Path.of("/tmp", "ccl-jobs-" + stranger));
    }
  }

  /** Returns once the rank has copied its notice, after which it reads no system property. */
  private Future<?> startInAnotherTemporaryDirectory(String variables) throws Exception {
    System.setProperty("java.io.tmpdir", first.toString());
    Future<?> rank = fork(() -> exchange(variables, 7));
    Path copy = copyOfNotice(variables);
    ControlRanks.await(() -> Files.exists(copy) || rank.isDone());
    System.setProperty("java.io.tmpdir", second.toString());
    return rank;
  }

  private Path copyOfNotice(String variables) {
    String directory = "ccl-jobs-" + user.replaceAll("[^\\w.-]", "_");
    return Path.of("/tmp", directory, launch(variables).localJob().orElseThrow());
  }

  private static String torchrun(int masterPort, int rank) {
    return "WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 MASTER_ADDR=127.0.0.1 MASTER_PORT=%d RANK=%d"
        .formatted(masterPort, rank);
  }

  private static String slurm(String nodes, int step) {
    return ("CCL_TOKEN=secret SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=" + JOB)
        + (" SLURM_STEP_ID=" + step + " SLURM_STEP_NODELIST=" + nodes + " ");
  }

  private static int portOf(String step) {
    String status = launch(step + "SLURM_PROCID=1").rendezvous().orElseThrow();
    return Integer.parseInt(status.substring(status.indexOf(':') + 1));
  }

  /** Joins a job of two, and checks that the other rank has the same mark. */
  private static int exchange(String variables, int mark) {
    int rank = launch(variables).rank();
    try (Job job = ControlRanks.join(ControlRanks.options("timeout", "20s"), parse(variables))) {
      List<byte[]> parts = job.world().allGather(List.of(0, 1), new byte[] {(byte) (mark + rank)});
      assertArrayEquals(new byte[] {(byte) (mark + 1 - rank)}, parts.get(1 - rank));
      job.world().leave();
    }
    return rank;
  }

  private static ServerSocketChannel listen(int port) throws IOException {
    ServerSocketChannel channel = ServerSocketChannel.open();
    channel.bind(new InetSocketAddress(LOOPBACK, port)).configureBlocking(false);
    return channel;
  }

  private static void awaitListener(int port) throws InterruptedException {
    ControlRanks.await(
        () -> {
          try (Socket socket = new Socket(LOOPBACK, port)) {
            return socket.isConnected();
          } catch (IOException notYet) {
            return false;
          }
        });
  }
}
