package io.ccl.cli;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * Steps until the file {@code stop} exists, and prints the processes of each new world. While the
 * file {@code stall} exists, the last rank makes no call. If the file {@code crash} exists, rank 0
 * throws as it finishes. If {@code uneven} exists, the first world's last step ends on rank 0
 * alone. Its argument is the least size.
 */
public final class ElasticRank {
  private ElasticRank() {}

  public static void main(String[] args) throws InterruptedException {
    long[] state = {0};
    long step = -1;
    Communicator world = Ccl.join();
    while (true) {
      try (Communicator current = world) {
        try {
          step = Math.max(0, current.synchronizeState(step, List.of(DeviceBuffer.wrap(state))));
          announce(current);
          for (; !current.membership().pendingChanges().any(); step++) {
            if (current.allReduce(step > 0 && Files.exists(Path.of("stop")) ? 1 : 0, ReduceOp.MAX)
                == 1) {
              endBadlyIfAsked(current);
              System.out.println(
                  "finished, "
                      + (step > 0 && state[0] == step * (step - 1) / 2 ? "right" : "wrong"));
              return;
            }
            state[0] += step;
            do {
              Thread.sleep(10);
            } while (current.rank() == current.size() - 1 && Files.exists(Path.of("stall")));
          }
          if (current.membership().isLeaveRequested()) {
            current.membership().leave();
            return;
          }
        } catch (PeerFailedException e) {
          System.out.println("lost a rank");
        }
        world = current.reconfigure(Integer.parseInt(args[0]));
      }
    }
  }

  private static void endBadlyIfAsked(Communicator world) {
    if (Files.exists(Path.of("crash")) && world.rank() == 0) {
      throw new IllegalStateException("cannot save");
    }
    if (Files.exists(Path.of("uneven")) && world.membership().change().isEmpty()) {
      world.barrier();
      if (world.rank() == 1) {
        world.receive(DeviceBuffer.wrap(new int[1]), 0, 0);
        Runtime.getRuntime().halt(137);
      } else if (world.rank() == 2) {
        world.receive(DeviceBuffer.wrap(new int[1]), 1, 0);
      } else {
        world.send(DeviceBuffer.wrap(new int[1]), 1, 0);
      }
    }
  }

  private static void announce(Communicator world) {
    long[] pids = new long[world.size()];
    world.allGather(
        DeviceBuffer.wrap(new long[] {ProcessHandle.current().pid()}), DeviceBuffer.wrap(pids));
    if (world.rank() == 0) {
      System.out.println("world " + Arrays.toString(pids));
    }
  }
}
