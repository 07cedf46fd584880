package io.ccl.tests.control;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Puts the same faults to both socket stacks: the runtime's control connections and the tcp
 * backend's data connections. A stranger, a client that is not part of the job, misbehaves on every
 * rank's port. The job must then still give right sums, on old connections and on new ones.
 *
 * <p>Each job runs only one of the stacks, in a port range with exactly one port for each rank. So
 * once the job has formed, every port of the range is known to be one of its listeners.
 */
@Timeout(60)
class SocketFaultsTest {
  private static final int RANKS = 3;
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  /** Shorter than either stack's handshake timeout, so a close within it has another cause. */
  private static final int READ_TIMEOUT_MILLIS = 9_000;

  /** As long as the tcp backend's first message, and longer than a control connection's. */
  private static final int GARBAGE_BYTES = 92;

  enum SocketStack {
    /** Ranks that join as processes do. Their data goes through shared memory. */
    CONTROL(new byte[] {'c', 'c', 'l', '>', 0, 0, 0, 1}, 0, 512),
    /** Ranks as threads on the tcp backend. Their control messages go through memory. */
    DATA(new byte[] {'c', 'c', 'l', 't', 1}, 16, 256);

    /** The magic number and version that start a valid handshake. */
    @SuppressWarnings("ImmutableEnumChecker")
    final byte[] handshakePrefix;

    /** How much a listener sends to a client that has sent nothing valid. */
    final int challengeBytes;

    /** How many unauthenticated connections a listener keeps. */
    final int maxUnauthenticated;

    SocketStack(byte[] handshakePrefix, int challengeBytes, int maxUnauthenticated) {
      this.handshakePrefix = handshakePrefix;
      this.challengeBytes = challengeBytes;
      this.maxUnauthenticated = maxUnauthenticated;
    }
  }

  private interface PortFault {
    void inject(int port) throws IOException;
  }

  @TempDir Path rendezvous;
  private final List<Socket> strangers = new ArrayList<>();

  @AfterEach
  void closeStrangers() throws IOException {
    for (Socket stranger : strangers) {
      stranger.close();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aSilentStrangerBlocksNothing(SocketStack stack) throws Exception {
    runJob(stack, this::connect);
  }

  @ParameterizedTest
  @EnumSource
  void garbageIsDroppedWithoutAnAnswer(SocketStack stack) throws Exception {
    byte[] garbage = new byte[GARBAGE_BYTES];
    new Random(1).nextBytes(garbage);
    runJob(
        stack,
        port -> {
          Socket stranger = connect(port);
          stranger.getOutputStream().write(garbage);
          assertEquals(stack.challengeBytes, readUntilClosed(stranger));
        });
  }

  @ParameterizedTest
  @EnumSource
  void aHandshakeThatStallsBlocksNothing(SocketStack stack) throws Exception {
    runJob(
        stack,
        port -> {
          startHandshake(stack, port);
          // Too short for either handshake, and a huge length if it were read as one.
          connect(port).getOutputStream().write(new byte[] {0x7f, -1, -1, -1});
        });
  }

  @ParameterizedTest
  @EnumSource
  void aHandshakeThatEndsEarlyIsDropped(SocketStack stack) throws Exception {
    runJob(
        stack,
        port -> {
          Socket stranger = startHandshake(stack, port);
          stranger.shutdownOutput();
          readUntilClosed(stranger);
        });
  }

  @ParameterizedTest
  @EnumSource
  void aResetBeforeOrDuringAHandshakeIsHarmless(SocketStack stack) throws Exception {
    runJob(
        stack,
        port -> {
          reset(connect(port));
          reset(startHandshake(stack, port));
        });
  }

  @ParameterizedTest
  @EnumSource
  void tooManyIdleConnectionsEvictTheOldest(SocketStack stack) throws Exception {
    runJob(
        stack,
        port -> {
          Socket oldest = connect(port);
          for (int i = 0; i < stack.maxUnauthenticated + 20; i++) {
            connect(port);
          }
          assertEquals(stack.challengeBytes, readUntilClosed(oldest));
        });
  }

  /** Runs a job with the fault on each of its ports, and checks that it leaves no socket open. */
  private void runJob(SocketStack stack, PortFault fault) throws Exception {
    int first = freePorts();
    CclOptions.Builder options =
        CclOptions.builder()
            .networkInterface(LOOPBACK.getHostAddress())
            .portRange(first, first + RANKS - 1)
            .timeout(Duration.ofSeconds(40));
    if (stack == SocketStack.DATA) {
      Ccl.run(RANKS, options.backend("tcp").build(), world -> runRank(world, first, fault));
    } else {
      joinAndRun(options.backend("cpu"), first, fault);
    }
    for (Socket stranger : strangers) {
      if (!stranger.isClosed()) {
        readUntilClosed(stranger);
      }
    }
  }

  private void joinAndRun(CclOptions.Builder options, int firstPort, PortFault fault)
      throws InterruptedException, ExecutionException {
    options.worldSize(RANKS).rendezvous(rendezvous.toString()).token("only-for-this-test-0123456");
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Future<?>> ranks = new ArrayList<>();
      for (int rank = 0; rank < RANKS; rank++) {
        CclOptions own = options.rank(rank).build();
        ranks.add(
            threads.submit(
                () -> {
                  try (Communicator world = Ccl.join(own)) {
                    runRank(world, firstPort, fault);
                  }
                }));
      }
      for (Future<?> rank : ranks) {
        rank.get();
      }
    }
  }

  private static void runRank(Communicator world, int firstPort, PortFault fault) {
    checkSum(world);
    for (int i = 0; world.rank() == 0 && i < RANKS; i++) {
      try {
        fault.inject(firstPort + i);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    checkSum(world);
    // A new communicator needs new data connections. With the ranks reversed it has another
    // coordinator, so it needs a new control connection too.
    try (Communicator reversed = world.split(0, -world.rank())) {
      checkSum(reversed);
    }
  }

  private static void checkSum(Communicator communicator) {
    int[] data = IntStream.range(0, 1000).map(i -> i * (communicator.rank() + 1)).toArray();
    communicator.allReduce(data, ReduceOp.SUM);
    int factor = RANKS * (RANKS + 1) / 2;
    assertArrayEquals(IntStream.range(0, data.length).map(i -> i * factor).toArray(), data);
  }

  private Socket connect(int port) throws IOException {
    Socket stranger = new Socket(LOOPBACK, port);
    strangers.add(stranger);
    stranger.setSoTimeout(READ_TIMEOUT_MILLIS);
    return stranger;
  }

  /** Sends the start of a valid handshake, and waits until the listener has sent its first byte. */
  private Socket startHandshake(SocketStack stack, int port) throws IOException {
    Socket stranger = connect(port);
    stranger.getOutputStream().write(stack.handshakePrefix);
    assertTrue(stranger.getInputStream().read() >= 0, "the listener closed without an answer");
    return stranger;
  }

  private static void reset(Socket stranger) throws IOException {
    stranger.setSoLinger(true, 0);
    stranger.close();
  }

  /** Returns how many bytes arrive before the listener closes or resets the connection. */
  private static int readUntilClosed(Socket stranger) throws IOException {
    InputStream in = stranger.getInputStream();
    int count = 0;
    try {
      while (in.read() >= 0) {
        count++;
      }
    } catch (SocketException reset) {
      // A timeout is not a SocketException, and fails the test.
    }
    return count;
  }

  /** Returns the first of {@link #RANKS} consecutive free ports, below the ephemeral range. */
  private static int freePorts() throws IOException {
    int first = 20_000 + (int) (ProcessHandle.current().pid() % 10_000);
    for (int port = first; port < first + RANKS; port++) {
      try {
        new ServerSocket(port, 1, LOOPBACK).close();
      } catch (BindException taken) {
        first = port + 1;
      }
    }
    return first;
  }
}
