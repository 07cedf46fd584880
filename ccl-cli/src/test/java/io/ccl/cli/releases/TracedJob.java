package io.ccl.cli.releases;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Three ranks that write the traces of a child, of a healthy world, and of a mismatch. Run with a
 * release's jars, it writes that release's test data, so it uses only the API of 1.0.0.
 */
final class TracedJob {
  private TracedJob() {}

  /** Writes the traces into the directory that is its argument. */
  static void main(String[] args) {
    CclOptions options = CclOptions.builder().backend("cpu").timeout(Duration.ofMinutes(1)).build();
    CyclicBarrier dumped = new CyclicBarrier(3);
    Ccl.run(3, options, world -> run(world, Path.of(args[0]), dumped));
  }

  private static void run(Communicator world, Path directory, CyclicBarrier dumped) {
    try (Communicator reversed = world.split(0, -world.rank())) {
      reversed.barrier();
      reversed.dumpTrace(directory.resolve("child"));
    }
    world.broadcast(new long[5], 2);
    world.allReduce(new double[7], ReduceOp.ofFloatingPoint("hypot", Math::hypot));
    world.allReduceCompressed(
        DeviceBuffer.wrap(new float[100]),
        ReduceOp.AVG,
        Compressor.topK(0.1),
        DeviceBuffer.wrap(new float[100]));
    world.dumpTrace(directory.resolve("healthy"));
    await(dumped);
    try {
      world.allReduce(new float[world.rank() == 1 ? 998 : 1000], ReduceOp.SUM);
    } catch (MismatchException _) {
      world.dumpTrace(directory.resolve("failed"));
    }
  }

  /** Waits outside ccl, since the mismatch could fail a rank that is still in a call. */
  private static void await(CyclicBarrier barrier) {
    try {
      barrier.await(1, TimeUnit.MINUTES);
    } catch (InterruptedException | BrokenBarrierException | TimeoutException e) {
      throw new AssertionError(e);
    }
  }
}
