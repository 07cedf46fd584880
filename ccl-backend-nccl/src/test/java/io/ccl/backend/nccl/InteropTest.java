package io.ccl.backend.nccl;

import static io.ccl.DataType.INT32;
import static io.ccl.backend.nccl.Checks.await;
import static io.ccl.backend.nccl.Checks.input;
import static io.ccl.backend.nccl.Checks.interop;
import static io.ccl.backend.nccl.Checks.ints;
import static io.ccl.backend.nccl.Checks.onGpu;
import static io.ccl.backend.nccl.Checks.read;
import static io.ccl.backend.nccl.Checks.refused;
import static io.ccl.backend.nccl.Checks.sum;
import static io.ccl.backend.nccl.standin.StandIns.options;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.backend.nccl.standin.Tools;
import java.lang.foreign.Arena;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiFunction;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(StandIns.class)
class InteropTest {
  private static final int COUNT = 300;
  private static final long BYTES = 4 * COUNT;
  private static final Class<IllegalArgumentException> BAD = IllegalArgumentException.class;

  /** As docs/gpu.md shows it. */
  private static Request example(Communicator world, long pointer, long count, long stream) {
    CudaInterop cuda = world.extension(CudaInterop.class).orElseThrow();
    DeviceBuffer<Integer> counts = cuda.wrap(DataType.INT32, pointer, count);
    Request request = cuda.onStream(world, stream).allReduce(counts, ReduceOp.SUM);
    return request;
  }

  @ParameterizedTest
  @CsvSource({"nccl, 512MiB, false", "nccl, 256, false", "nccl, 512MiB, true", "cuda, 1, false"})
  void aCallComesBetweenTheWorkAroundItOnTheStream(String backend, String piece, boolean generic) {
    Ccl.run(
        3,
        options(backend).setting("nccl.piece", piece).reproducible(generic).build(),
        world -> {
          CudaInterop cuda = interop(world);
          assertEquals(world.rank(), cuda.device());
          try (Application application = new Application(cuda.device())) {
            DeviceBuffer<Integer> source = onGpu(world, input(world.rank(), COUNT + 5));
            DeviceBuffer<Integer> result = world.allocate(INT32, COUNT + 2).slice(2, COUNT);
            long foreign = application.allocate(BYTES + 8) + 8;
            application.copy(foreign, cuda.pointer(source), BYTES);
            Request request = example(world, foreign, COUNT, application.stream());
            application.copy(cuda.pointer(result), foreign, BYTES);
            application.synchronize();
            assertArrayEquals(sum(3, COUNT), read(result));
            request.await();
          }
        });
  }

  @Test
  void everyCollectiveOnAStreamGivesWhatThePlainOneDoes() {
    Ccl.run(
        2,
        options("nccl").build(),
        world -> {
          CudaInterop cuda = interop(world);
          boolean isRoot = world.rank() == 1;
          try (Application application = new Application(cuda.device())) {
            StreamCommunicator on = cuda.onStream(world, application.stream());
            var plain = world.async();
            Comparison same = new Comparison(world, application);
            same.check(4, 4, (a, _) -> on.broadcast(a, 1), (a, _) -> plain.broadcast(a, 1));
            same.check(4, 8, on::allGather, plain::allGather);
            same.check(8, 8, on::allToAll, plain::allToAll);
            same.check(8, 8, (a, _) -> on.allToAll(a, a), (a, _) -> plain.allToAll(a, a));
            same.check(
                4,
                4,
                (a, b) -> on.reduce(a, isRoot ? b : null, ReduceOp.MAX, 1),
                (a, b) -> plain.reduce(a, b, ReduceOp.MAX, 1));
            same.check(
                8,
                4,
                (a, b) -> on.reduceScatter(a, b, ReduceOp.XOR),
                (a, b) -> plain.reduceScatter(a, b, ReduceOp.XOR));
            same.check(
                4,
                8,
                (a, b) -> on.gather(a, isRoot ? b : null, 1),
                (a, b) -> plain.gather(a, b, 1));
            same.check(
                8,
                4,
                (a, b) -> on.scatter(isRoot ? a : null, b, 1),
                (a, b) -> plain.scatter(a, b, 1));
          }
        });
  }

  @Test
  void aCallReturnsOnceEnqueuedAndKeepsItsMemory() {
    CountDownLatch enqueued = new CountDownLatch(1);
    Ccl.run(
        2,
        options("nccl").setting("nccl.check", "off").setting("cuda.pool", "1").build(),
        world -> {
          DeviceBuffer<Integer> in = onGpu(world, input(world.rank(), COUNT));
          DeviceBuffer<Integer> out = world.allocate(INT32, COUNT);
          if (world.rank() == 0) {
            Request request = interop(world).onStream(world, 0).allReduce(in, out, ReduceOp.SUM);
            assertFalse(request.isDone());
            in.close();
            world.allocate(INT32, COUNT).write(ints(COUNT, i -> -1));
            enqueued.countDown();
            request.await();
          } else {
            await(enqueued);
            world.allReduce(in, out, ReduceOp.SUM);
          }
          assertArrayEquals(sum(2, COUNT), read(out));
        });
  }

  @Test
  void aMismatchIsThrownBeforeAnythingIsOnTheStream() {
    long calls = StandIns.get("nccl_calls");
    refused(
        MismatchException.class,
        () ->
            Ccl.run(
                2,
                options("nccl").build(),
                world -> {
                  DeviceBuffer<Integer> data = world.allocate(INT32, 5 + world.rank());
                  var _ = interop(world).onStream(world, 0).allReduce(data, ReduceOp.SUM);
                  throw new AssertionError("it returned");
                }));
    assertEquals(calls, StandIns.get("nccl_calls"));
  }

  @Test
  void theExampleRunsItsKernelsAroundASum() {
    String output =
        Tools.run(
            Tools.java(
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                StandIns.EXAMPLE.toString()),
            Map.of("LD_LIBRARY_PATH", StandIns.folder().toString(), "CCL_BACKEND", "nccl"));
    assertTrue(output.contains("[0, 1, 4, 9], correct") && !output.contains("violation"), output);
  }

  @Test
  void badPointersAndStreamsAreRefused() {
    Ccl.run(
        1,
        options("nccl").build(),
        world -> {
          CudaInterop cuda = interop(world);
          try (Application other = new Application(1)) {
            refused(BAD, () -> cuda.wrap(INT32, other.allocate(64), 1), "on card 1", "is 0");
            refused(BAD, () -> cuda.onStream(world, other.stream()), "on card 1");
          }
          try (Application application = new Application(0);
              Arena arena = Arena.ofConfined()) {
            long pointer = application.allocate(64);
            assertEquals(14, cuda.wrap(INT32, pointer + 8, 14).count());
            assertEquals(0, cuda.wrap(INT32, 0, 0).count());
            refused(BAD, () -> cuda.wrap(INT32, pointer + 8, 15), "room for 14");
            refused(BAD, () -> cuda.wrap(INT32, pointer, Long.MAX_VALUE), "room for 16");
            refused(BAD, () -> cuda.wrap(INT32, pointer, -1), "0 or more");
            refused(BAD, () -> cuda.wrap(INT32, pointer + 2, 1), "aligned");
            refused(BAD, () -> cuda.wrap(INT32, 0, 1), "not device memory");
            refused(BAD, () -> cuda.wrap(INT32, arena.allocate(8).address(), 1), "not device");
            refused(BAD, () -> cuda.pointer(DeviceBuffer.wrap(new int[1])), "device memory");
            refused(BAD, () -> cuda.onStream(world, 2), "per-thread");

            StreamCommunicator on = cuda.onStream(world, application.stream());
            DeviceBuffer<Integer> foreign = cuda.wrap(INT32, pointer, 16);
            refused(BAD, () -> on.broadcast(DeviceBuffer.wrap(new int[1]), 0), "device memory");
            refused(
                BAD,
                () -> on.allReduce(foreign.slice(0, 8), foreign.slice(4, 8), ReduceOp.SUM),
                "overlap");
            application.beginCapture();
            refused(IllegalStateException.class, () -> on.broadcast(foreign, 0), "capturing");
            application.endCapture();

            application.free(pointer);
            application.allocate(64); // Likely at the same address.
            refused(BAD, () -> world.allReduce(foreign, ReduceOp.SUM));
            refused(IllegalStateException.class, () -> read(foreign), "gone");
          }
          world.barrier();
        });
  }

  @Test
  void aBufferOfAnotherGpuOrOfAClosedRankIsRefused() {
    Communicator first = Ccl.join(options("cuda").build());
    CudaInterop cuda = interop(first);
    try (Application application = new Application(0);
        Communicator second = Ccl.join(options("cuda").setting("cuda.device", "1").build())) {
      DeviceBuffer<Integer> foreign = cuda.wrap(INT32, application.allocate(16), 4);
      refused(BAD, () -> second.allReduce(first.allocate(INT32, 4), ReduceOp.SUM));
      first.close();
      refused(IllegalStateException.class, () -> read(foreign), "gone");
      refused(IllegalStateException.class, () -> cuda.wrap(INT32, 0, 0), "closed");
    }
  }

  @Test
  void aResetContextIsNoticedAndItsHandlesAreLeftAlone() {
    try (Communicator world = Ccl.join(options("cuda").build())) {
      DeviceBuffer<Integer> data = onGpu(world, input(0, COUNT));
      try (Application application = new Application(0)) {
        application.resetGpu();
      }
      refused(IllegalStateException.class, () -> read(data), "reset");
      refused(BAD, () -> world.allReduce(data, ReduceOp.SUM));
      refused(CclException.class, () -> world.allocate(INT32, 1), "reset");
    }
  }

  @Test
  void anApplicationMaySwitchOnJCudasExceptions() {
    Ccl.join(options("cuda").build()).close();
    JCudaDriver.setExceptionsEnabled(true);
    try {
      Ccl.run(
          2,
          options("nccl").build(),
          world -> {
            DeviceBuffer<Integer> data = onGpu(world, input(world.rank(), COUNT));
            world.allReduce(data, ReduceOp.SUM);
            assertArrayEquals(sum(2, COUNT), read(data));
          });
    } finally {
      JCudaDriver.setExceptionsEnabled(false);
    }
  }

  private interface Call
      extends BiFunction<DeviceBuffer<Integer>, DeviceBuffer<Integer>, Request> {}

  /**
   * Compares a call on a stream with the plain call. The former's input comes from a copy that is
   * still pending on the stream.
   */
  private record Comparison(Communicator world, Application application) {
    void check(int inCount, int outCount, Call onStream, Call plain) {
      DeviceBuffer<Integer> plainIn = onGpu(world, input(world.rank(), inCount));
      DeviceBuffer<Integer> plainOut = world.allocate(INT32, outCount);
      DeviceBuffer<Integer> in = world.allocate(INT32, inCount);
      DeviceBuffer<Integer> out = world.allocate(INT32, outCount);
      application.copy(interop(world).pointer(in), interop(world).pointer(plainIn), 4L * inCount);
      onStream.apply(in, out).await();
      application.synchronize();
      plain.apply(plainIn, plainOut).await();
      assertArrayEquals(read(plainIn), read(in));
      assertArrayEquals(read(plainOut), read(out));
    }
  }
}
