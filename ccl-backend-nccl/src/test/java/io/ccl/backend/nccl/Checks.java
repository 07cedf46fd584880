package io.ccl.backend.nccl;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.backend.nccl.standin.StandIns;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.function.Executable;

/** What this package's tests have in common. */
final class Checks {
  private Checks() {}

  static int[] ints(int count, IntUnaryOperator element) {
    return IntStream.range(0, count).map(element).toArray();
  }

  /** Returns values that differ by rank and by index. */
  static int[] input(int rank, int count) {
    return ints(count, i -> 1000 * (rank + 1) + i * (rank + 2));
  }

  static int[] sum(int ranks, int count) {
    return ints(count, i -> IntStream.range(0, ranks).map(r -> 1000 * (r + 1) + i * (r + 2)).sum());
  }

  static DeviceBuffer<Integer> onGpu(Communicator world, int[] values) {
    DeviceBuffer<Integer> buffer = world.allocate(DataType.INT32, values.length);
    buffer.write(values);
    return buffer;
  }

  static int[] read(DeviceBuffer<Integer> buffer) {
    int[] values = new int[(int) buffer.count()];
    buffer.read(values);
    return values;
  }

  static void refused(Class<? extends Throwable> type, Executable call, String... words) {
    String message = assertThrows(type, call).getMessage();
    for (String word : words) {
      assertTrue(message.contains(word), "no \"" + word + "\" in: " + message);
    }
  }

  static void await(CountDownLatch latch) {
    try {
      assertTrue(latch.await(60, TimeUnit.SECONDS));
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  static CudaInterop interop(Communicator world) {
    return world.extension(CudaInterop.class).orElseThrow();
  }

  /** Waits until one of the stand-ins' counters has reached a value. */
  static void awaitCounter(String name, long value) {
    for (int polls = 0; StandIns.get(name) < value; polls++) {
      assertTrue(polls < 60_000, name + " stays below " + value);
      LockSupport.parkNanos(1_000_000);
    }
  }
}
