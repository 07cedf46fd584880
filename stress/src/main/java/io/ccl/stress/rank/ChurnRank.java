package io.ccl.stress.rank;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.stress.rank.Event.Kind;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * A rank of a job that trains on exactly four ranks, whichever processes those are. Every step's
 * input depends on the state, the step and the rank, and its sum on the order of addition. So a
 * step that is lost, repeated or wrong changes the final bits. Its argument is the number of steps,
 * or 0 to go on until a line {@code stop} on standard input. A line {@code sample} asks for a
 * sample.
 */
public final class ChurnRank {
  /** The size of the job. */
  public static final int RANKS = 4;

  private static final int WEIGHTS = 20_000;
  private static final long REST_NANOS = 10_000_000;

  private final long startedAt = System.nanoTime();
  private final float[] weights = new float[WEIGHTS];
  private final float[] gradient = new float[WEIGHTS];
  private final long steps;
  private long step = -1;
  private volatile boolean stopping;
  private volatile boolean sampleWanted;

  private ChurnRank(long steps) {
    this.steps = steps;
  }

  public static void main(String[] args) {
    ChurnRank rank = new ChurnRank(Long.parseLong(args[0]));
    Thread commands = Thread.ofPlatform().daemon().start(rank::readCommands);
    try {
      rank.run();
      Event.report(Kind.CLOSED, "");
      commands.join();
    } catch (Throwable e) {
      e.printStackTrace();
      Event.report(Kind.BROKEN, e);
    }
  }

  private void readCommands() {
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
        .lines()
        .forEach(
            line -> {
              if (line.equals("stop")) {
                stopping = true;
              } else {
                sampleWanted = true;
              }
            });
  }

  private void run() throws IOException {
    Communicator world = Ccl.join();
    while (true) {
      try (Communicator current = world;
          DeviceBuffer<Float> sum = current.allocate(DataType.FLOAT32, WEIGHTS)) {
        try {
          step = Math.max(0, current.synchronizeState(step, List.of(DeviceBuffer.wrap(weights))));
          for (boolean first = true; step(current, sum); first = false) {
            if (first) {
              Event.report(Kind.RUNNING, step);
            }
          }
          Event.report(Kind.FINISHED, step + " " + Arrays.hashCode(weights));
          return;
        } catch (PeerFailedException e) {
          world = current.reconfigure(RANKS);
        }
      }
    }
  }

  /** Returns false, and does nothing, if the job is to stop. */
  private boolean step(Communicator world, DeviceBuffer<Float> sum) throws IOException {
    if (steps > 0 ? step == steps : world.allReduce(stopping ? 1 : 0, ReduceOp.MAX) == 1) {
      return false;
    }
    for (int i = 0; i < WEIGHTS; i++) {
      gradient[i] = (weights[i] + (step * 31 + i) % 1009) / (3 + world.rank());
    }
    sum.write(gradient);
    world.allReduce(sum, ReduceOp.SUM);
    sum.read(gradient);
    for (int i = 0; i < WEIGHTS; i++) {
      // The map nearly doubles a difference at each step, so no error ever fades.
      weights[i] = (weights[i] + gradient[i]) - ((int) ((weights[i] + gradient[i]) / 1000)) * 1000f;
    }
    step++;
    if (sampleWanted) {
      sampleWanted = false;
      Event.report(
          Kind.SAMPLE, Resources.sample(Duration.ofNanos(System.nanoTime() - startedAt), step));
    }
    if (steps == 0) {
      LockSupport.parkNanos(REST_NANOS);
    }
    return true;
  }
}
