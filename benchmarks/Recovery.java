import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Measures the time from a {@code kill -9} of one rank to the end of the next step on the full
 * number of ranks. That includes the start of the new JVM, and copying 4 MiB of state to it. The
 * last rank kills rank 0, so every kill also costs the job its coordinator.
 *
 * <p>{@code ./ccl run -np 4 --elastic benchmarks/Recovery.java [KILLS]}
 */
public final class Recovery {
  private static final long NANOS_BETWEEN_KILLS = 1_500_000_000;

  private final float[] weights = new float[1 << 20];
  private final float[] gradient = new float[4096];

  /** The time of each kill, which becomes the length of its recovery. */
  private final long[] nanos;

  /** Twice the number of recoveries, plus 1 during one. */
  private long phase;

  private Recovery(int kills) {
    this.nanos = new long[kills];
  }

  public static void main(String[] args) throws InterruptedException {
    new Recovery(args.length > 0 ? Integer.parseInt(args[0]) : 15).run();
  }

  private void run() throws InterruptedException {
    Communicator world = Ccl.join();
    while (true) {
      try (Communicator current = world) {
        try {
          phase =
              current.synchronizeState(
                  phase, List.of(DeviceBuffer.wrap(weights), DeviceBuffer.wrap(nanos)));
          current.allReduce(gradient, ReduceOp.SUM);
          if (phase % 2 == 1) {
            // On Linux, System.nanoTime is one clock for all processes of a host.
            int kill = (int) (phase++ / 2);
            nanos[kill] = current.allReduce(System.nanoTime(), ReduceOp.MAX) - nanos[kill];
          }
          if (phase / 2 == nanos.length) {
            report(current);
            return;
          }
          stepUntilTheNextKill(current);
        } catch (PeerFailedException e) {
          world = current.reconfigure(current.size());
        }
      }
    }
  }

  private void stepUntilTheNextKill(Communicator world) throws InterruptedException {
    long[] victim = {ProcessHandle.current().pid()};
    world.broadcast(victim, 0);
    for (long start = System.nanoTime(); ; Thread.sleep(5)) {
      world.allReduce(gradient, ReduceOp.SUM);
      if (world.rank() == world.size() - 1
          && phase % 2 == 0
          && System.nanoTime() - start > NANOS_BETWEEN_KILLS) {
        Arrays.fill(weights, phase + 1);
        nanos[(int) (phase++ / 2)] = System.nanoTime();
        ProcessHandle.of(victim[0]).orElseThrow().destroyForcibly();
      }
    }
  }

  private void report(Communicator world) {
    long[] sorted = Arrays.stream(nanos).sorted().toArray();
    if (world.rank() == 0) {
      System.out.printf(
          Locale.ROOT,
          "%d kills on %d ranks: least %.2f s, median %.2f s, most %.2f s%n",
          sorted.length,
          world.size(),
          sorted[0] / 1e9,
          sorted[sorted.length / 2] / 1e9,
          sorted[sorted.length - 1] / 1e9);
    }
  }
}
