package io.ccl.backend.nccl;

import static io.ccl.DataType.BFLOAT16;
import static io.ccl.DataType.INT32;
import static io.ccl.backend.nccl.Checks.await;
import static io.ccl.backend.nccl.Checks.awaitCounter;
import static io.ccl.backend.nccl.Checks.input;
import static io.ccl.backend.nccl.Checks.interop;
import static io.ccl.backend.nccl.Checks.onGpu;
import static io.ccl.backend.nccl.Checks.read;
import static io.ccl.backend.nccl.Checks.refused;
import static io.ccl.backend.nccl.Checks.sum;
import static io.ccl.backend.nccl.standin.StandIns.options;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.backend.nccl.standin.Tools;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Behaviour of NCCL and of the driver that their source shows, and that ccl must allow for. */
@ExtendWith(StandIns.class)
@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class NcclBehaviourTest {
  private static final int COUNT = 300;

  @Test
  void aSplitMayFailWhileARankStaysOut() {
    StandIns.fail("ncclCommSplit", 1);
    // Whichever rank comes first is left in an unfinished split, which it aborts.
    refused(
        CclException.class,
        () ->
            Ccl.run(
                2,
                options("nccl").build(),
                world -> world.splitOrStayOut(Communicator.NO_COLOR, 0)),
        "injected");
  }

  @Test
  void aRankFreesNothingWhileAnotherRanksKernelWaitsOnTheSameCard() {
    long launches = StandIns.get("nccl_launches");
    StandIns.set("nccl_shared_cards", 1);
    Ccl.run(
        2,
        options("nccl")
            .setting("nccl.check", "off")
            .setting("cuda.pool", "1")
            .setting("cuda.device", "0")
            .build(),
        world -> {
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), COUNT));
          DeviceBuffer<Integer> spare = world.allocate(INT32, COUNT);
          world.barrier();
          if (world.rank() == 1) {
            awaitCounter("nccl_launches", launches + 1);
            spare.close();
          }
          world.allReduce(data, ReduceOp.SUM);
          assertArrayEquals(sum(2, COUNT), read(data));
        });
  }

  @Test
  void whatARankSentArrivesThoughItClosesAtOnce() {
    StandIns.set("nccl_slow_proxy", 1);
    Ccl.run(
        2,
        options("nccl").timeout(Duration.ofSeconds(10)).build(),
        world -> {
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), COUNT));
          world.broadcast(data, 1);
          assertArrayEquals(input(1, COUNT), read(data));
        });
  }

  @Test
  void closeReturnsThoughNcclWaitsForAnotherRankToClose() {
    StandIns.set("nccl_shared_proxy", 1);
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          Communicator child = world.duplicate();
          child.barrier();
          if (world.rank() == 0) {
            child.close();
          }
          assertEquals(1, world.allReduce(world.rank(), ReduceOp.SUM));
          child.close();
        });
  }

  @Test
  void aProcessExitsWhileAKernelOfItsOlderCommunicatorWaits(@TempDir Path rendezvous) {
    String output =
        Tools.run(
            Tools.java(
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                ExitWhileWaiting.class.getName(),
                rendezvous.toString()),
            Map.of("LD_LIBRARY_PATH", StandIns.folder().toString()));
    assertTrue(output.contains("exiting"), output);
  }

  @Test
  void aSixteenBitAverageHasNoBias() {
    Ccl.run(
        3,
        options("nccl").build(),
        world -> {
          // Every value from 1 to 2 whose triple is exact too.
          short[] values = new short[32];
          for (int i = 0; i < values.length; i++) {
            values[i] = DataType.BFloat16.fromFloat(1 + i / 32f);
          }
          DeviceBuffer<DataType.BFloat16> data = world.allocate(BFLOAT16, values.length);
          data.write(values);
          world.allReduce(data, ReduceOp.AVG);
          short[] found = new short[values.length];
          data.read(found);
          assertArrayEquals(values, found);
        });
  }

  @Test
  void gatherAndScatterPassNcclsCheckOfPointers() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          DeviceBuffer<Integer> all = world.rank() == 0 ? world.allocate(INT32, 2 * COUNT) : null;
          DeviceBuffer<Integer> back = world.allocate(INT32, COUNT);
          world.gather(onGpu(world, input(world.rank(), COUNT)), all, 0);
          world.scatter(all, back, 0);
          assertArrayEquals(input(world.rank(), COUNT), read(back));
        });
  }

  @Test
  void aRangeThatIsReservedButNotMappedIsRefused() {
    try (Communicator world = Ccl.join(options("cuda").build());
        Application application = new Application(0)) {
      StandIns.set("reserved", 1 << 20);
      StandIns.set("mapping", 1024);
      long pointer = application.allocate(3 * 1024);
      assertEquals(767, interop(world).wrap(INT32, pointer + 4, 767).count());
      refused(
          IllegalArgumentException.class,
          () -> interop(world).wrap(INT32, pointer + 4, 768),
          "room for 767");
    }
  }

  @ParameterizedTest
  @CsvSource({"nccl, false", "nccl, true", "cuda, false"})
  void memoryAndStreamsOfAnotherContextAreUsable(String backend, boolean ownKernels) {
    Ccl.run(
        3,
        options(backend).reproducible(ownKernels).setting("nccl.piece", "512").build(),
        world -> {
          CudaInterop cuda = interop(world);
          try (Application application = new Application(cuda.device(), false)) {
            long source = application.allocate(4 * COUNT);
            long pointer = application.allocate(4 * COUNT);
            cuda.wrap(INT32, source, COUNT).write(input(world.rank(), COUNT));
            cuda.pointer(world.allocate(INT32, 1));
            application.copy(pointer, source, 4 * COUNT);
            DeviceBuffer<Integer> data = cuda.wrap(INT32, pointer, COUNT);
            Request request =
                cuda.onStream(world, application.stream()).allReduce(data, ReduceOp.SUM);
            application.copy(source, pointer, 4 * COUNT);
            application.synchronize();
            request.await();
            assertArrayEquals(sum(3, COUNT), read(cuda.wrap(INT32, source, COUNT)));
            world.allReduce(data, ReduceOp.XOR);
            assertArrayEquals(sum(3, COUNT), read(data));
            world.scan(data, ReduceOp.SUM);
            assertArrayEquals(
                Arrays.stream(sum(3, COUNT)).map(each -> each * (world.rank() + 1)).toArray(),
                read(data));
          }
        });
  }

  @Test
  void callsDoNotBreakAnotherThreadsGraphCapture() {
    CountDownLatch capturing = new CountDownLatch(1);
    CountDownLatch called = new CountDownLatch(1);
    Ccl.run(
        2,
        options("nccl").setting("cuda.pool", "1").build(),
        world -> {
          try (Application application = new Application(world.rank())) {
            if (world.rank() == 0) {
              application.beginCapture();
              capturing.countDown();
            }
            await(capturing);
            int[] data = input(world.rank(), COUNT);
            world.async().allReduce(DeviceBuffer.wrap(data), ReduceOp.SUM).toFuture().join();
            world.allReduce(data, ReduceOp.MAX);
            assertArrayEquals(sum(2, COUNT), data);
            if (world.rank() == 0) {
              application.endCapture();
              called.countDown();
            }
            await(called);
          }
        });
  }

  /** Two ranks join. Rank 0 exits while a kernel of the world waits, and a child is idle. */
  static final class ExitWhileWaiting {
    private ExitWhileWaiting() {}

    static void main(String[] arguments) throws InterruptedException {
      String folder = arguments[0];
      CountDownLatch started = new CountDownLatch(2);
      IntStream.range(0, 2)
          .forEach(
              rank ->
                  Thread.ofPlatform()
                      .daemon()
                      .start(
                          () -> {
                            join(rank, folder);
                            started.countDown();
                          }));
      started.await();
      Thread.sleep(300);
      System.out.println("exiting");
      // The child is closed first, which waits for the card.
      System.exit(0);
    }

    private static void join(int rank, String folder) {
      Communicator world =
          Ccl.join(
              CclOptions.builder()
                  .backend("nccl")
                  .setting("nccl.check", "off")
                  .setting("exit.hook", "" + (rank == 0))
                  .rank(rank)
                  .worldSize(2)
                  .rendezvous(folder)
                  .token("only-for-this-test-0123456789")
                  .build());
      world.duplicate().barrier();
      if (rank == 0) {
        DeviceBuffer<Integer> data = world.allocate(INT32, 2);
        var _ = world.async().allReduce(data, ReduceOp.SUM).toFuture();
      }
    }
  }
}
