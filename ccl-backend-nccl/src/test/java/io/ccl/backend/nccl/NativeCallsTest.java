package io.ccl.backend.nccl;

import static io.ccl.DataType.FLOAT16;
import static io.ccl.DataType.FLOAT32;
import static io.ccl.DataType.INT16;
import static io.ccl.DataType.INT32;
import static io.ccl.backend.nccl.Checks.await;
import static io.ccl.backend.nccl.Checks.input;
import static io.ccl.backend.nccl.Checks.ints;
import static io.ccl.backend.nccl.Checks.onGpu;
import static io.ccl.backend.nccl.Checks.read;
import static io.ccl.backend.nccl.Checks.sum;
import static io.ccl.backend.nccl.standin.StandIns.options;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.standin.StandIns;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests what the conformance kit cannot see: which calls NCCL runs, and what they cost. */
@ExtendWith(StandIns.class)
class NativeCallsTest {
  @Test
  void ncclRunsWhatItCanAndCarriesTheRest() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          assertRoute(true, world, FLOAT32, ReduceOp.SUM);
          assertRoute(true, world, FLOAT32, ReduceOp.scaledSum(0.1));
          assertRoute(true, world, FLOAT16, ReduceOp.AVG);
          assertRoute(true, world, FLOAT16, ReduceOp.scaledSum(0.25));
          assertRoute(true, world, INT32, ReduceOp.MIN);
          assertRoute(false, world, FLOAT16, ReduceOp.scaledSum(0.1));
          assertRoute(false, world, FLOAT32, ReduceOp.MIN);
          assertRoute(false, world, INT32, ReduceOp.XOR);
          assertRoute(false, world, INT16, ReduceOp.SUM);
          world.broadcast(world.allocate(INT16, 9), 0);
          assertEquals("native", world.lastStats().algorithm());
        });
  }

  @Test
  void aLoneRankScalesWithOurOwnKernels() {
    Ccl.run(
        1,
        options("nccl").build(),
        world -> {
          assertRoute(true, world, FLOAT32, ReduceOp.SUM);
          assertRoute(false, world, FLOAT32, ReduceOp.AVG);
          assertRoute(false, world, FLOAT32, ReduceOp.scaledSum(0.5));
        });
  }

  @Test
  void longMessagesGoFromGpuToGpu() {
    int count = 30_001;
    Ccl.run(
        3,
        options("nccl").build(),
        world -> {
          int source = (world.rank() + 2) % 3;
          DeviceBuffer<Integer> mine = onGpu(world, input(world.rank(), count));
          DeviceBuffer<Integer> got = world.allocate(INT32, count);
          int[] found = new int[count];
          for (int step = 0; step < 10; step++) {
            got.write(new int[count]);
            if (step % 2 == 0) {
              world.sendReceive(mine, (world.rank() + 1) % 3, got, source, step);
            } else if (world.rank() == 0) {
              world.send(mine, 1, step);
              world.receive(got, Communicator.ANY_SOURCE, step);
            } else {
              world.receive(got, source, step);
              world.send(mine, (world.rank() + 1) % 3, step);
            }
            assertEquals("nccl", world.lastStats().transport());
            got.read(found);
            assertArrayEquals(input(source, count), found);
            assertEquals(3, world.allReduce(world.rank(), ReduceOp.SUM));
          }
        });
  }

  @Test
  void reproducibleModeRoundsSixteenBitSumsOnce() {
    Ccl.run(
        5,
        options("nccl").reproducible(true).build(),
        world -> {
          DeviceBuffer<DataType.BFloat16> data = world.allocate(DataType.BFLOAT16, 1);
          short[] bits = {DataType.BFloat16.fromFloat(world.rank() == 4 ? 512 : 1)};
          data.write(bits);
          world.allReduce(data, ReduceOp.SUM);
          data.read(bits);
          assertEquals(516, DataType.BFloat16.toFloat(bits[0]));
        });
  }

  @Test
  void hostMemoryOnOneRankIsStagedInBoundedPieces() {
    int count = 700_001;
    Ccl.run(
        2,
        options("nccl").setting("nccl.piece", "64KiB").build(),
        world -> {
          int[] mine = input(world.rank(), count);
          boolean staged = world.rank() == 0;
          DeviceBuffer<Integer> in = staged ? DeviceBuffer.wrap(mine) : onGpu(world, mine);
          DeviceBuffer<Integer> out =
              staged ? DeviceBuffer.wrap(new int[2 * count]) : world.allocate(INT32, 2L * count);
          world.barrier();
          long before = StandIns.get("used");
          StandIns.set("peak", before);
          world.barrier();
          world.allGather(in, out);
          world.allReduce(in, ReduceOp.SUM);
          assertTrue(StandIns.get("peak") - before <= 4 * 65536);
          assertArrayEquals(sum(2, count), read(in));
          assertArrayEquals(input(0, count), read(out.slice(0, count)));
          assertArrayEquals(input(1, count), read(out.slice(count, count)));
        });
  }

  @Test
  void aRequestWaitsForTheGpuAndFreeingMeanwhileDoesNotBlock() {
    CountDownLatch mayStart = new CountDownLatch(1);
    long calls = StandIns.get("nccl_calls");
    Ccl.run(
        2,
        options("nccl").setting("nccl.check", "off").setting("cuda.pool", "1").build(),
        world -> {
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), 100));
          if (world.rank() == 0) {
            Request request = world.async().allReduce(data, ReduceOp.SUM);
            while (StandIns.get("nccl_calls") == calls) {
              assertFalse(request.await(Duration.ofMillis(1)));
            }
            assertFalse(request.await(Duration.ofMillis(50)));
            world.allocate(INT32, 1 << 20).close();
            mayStart.countDown();
            request.await();
          } else {
            await(mayStart);
            world.allReduce(data, ReduceOp.SUM);
          }
          assertArrayEquals(sum(2, 100), read(data));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {21801, 22803})
  void childrenComeFromNcclsOwnSplitAndOutliveTheirParent(int version) {
    StandIns.set("nccl_version", version);
    long splits = StandIns.get("nccl_splits");
    Ccl.run(
        5,
        options("nccl").build(),
        world -> {
          int rank = world.rank();
          int color = rank == 4 ? Communicator.NO_COLOR : rank % 2;
          Optional<Communicator> joined = world.splitOrStayOut(color, -rank);
          assertEquals(rank != 4, joined.isPresent());
          DeviceBuffer<Integer> all = world.allocate(INT32, 2);
          world.close();
          joined.ifPresent(
              child -> {
                child.allGather(onGpu(child, new int[] {rank}), all);
                assertEquals("native", child.lastStats().algorithm());
                assertArrayEquals(new int[] {color + 2, color}, read(all));
                child.close();
              });
        });
    assertEquals(splits + 5, StandIns.get("nccl_splits"));
  }

  /**
   * An old NCCL allows one unfinished call for each OS thread, and virtual threads share OS
   * threads.
   */
  @ParameterizedTest
  @ValueSource(ints = {21801, 22803})
  void callsMayComeFromAnyVirtualThread(int version) {
    StandIns.set("nccl_version", version);
    Ccl.run(
        3,
        options("nccl").build(),
        world -> {
          for (int round = 0; round < 20; round++) {
            CompletableFuture.runAsync(
                    () -> {
                      DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), 3));
                      world.allToAll(data, data);
                      assertArrayEquals(ints(3, r -> input(r, 3)[world.rank()]), read(data));
                      data.close();
                    },
                    Thread::startVirtualThread)
                .join();
          }
        });
  }

  @Test
  void compressionWorksOnTheGpu() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          DeviceBuffer<Float> data = world.allocate(FLOAT32, 4);
          DeviceBuffer<Float> residual = world.allocate(FLOAT32, 4);
          float[] values = world.rank() == 0 ? new float[] {9, 1, 0, 0} : new float[] {0, 0, -7, 2};
          data.write(values);
          world.allReduceCompressed(data, ReduceOp.SUM, Compressor.topK(0.25), residual);
          data.read(values);
          assertArrayEquals(new float[] {9, 0, -7, 0}, values);
          residual.read(values);
          assertArrayEquals(
              world.rank() == 0 ? new float[] {0, 1, 0, 0} : new float[] {0, 0, 0, 2}, values);
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"nccl", "cuda"})
  void aSteadyLoopAllocatesNothingOnTheHeapOrTheGpu(String backend) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Ccl.run(
        2,
        options(backend).build(),
        world -> {
          DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), 64));
          DeviceBuffer<Integer> host = DeviceBuffer.wrap(new int[64]);
          long[] garbage = new long[30];
          long allocations = 0;
          for (int batch = 0; batch < garbage.length; batch++) {
            allocations = StandIns.get("allocations");
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 10; i++) {
              world.allReduce(data, ReduceOp.SUM);
              world.allReduce(host, ReduceOp.SUM);
              world.allReduce(data, ReduceOp.XOR);
            }
            garbage[batch] = threads.getCurrentThreadAllocatedBytes() - before;
          }
          assertEquals(allocations, StandIns.get("allocations"));
          // The JVM's own linking, and a wait that grows long, allocate now and then.
          assertEquals(0, Arrays.stream(garbage).min().orElseThrow(), Arrays.toString(garbage));
        });
  }

  private static void assertRoute(
      boolean isNative, Communicator world, DataType<?> type, ReduceOp op) {
    world.allReduce(world.allocate(type, 9), op);
    assertEquals("nccl", world.lastStats().transport());
    if (isNative) {
      assertEquals("native", world.lastStats().algorithm(), type + " " + op);
    } else {
      assertNotEquals("native", world.lastStats().algorithm(), type + " " + op);
    }
  }
}
