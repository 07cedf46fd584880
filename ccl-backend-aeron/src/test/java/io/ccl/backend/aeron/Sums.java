package io.ccl.backend.aeron;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A small job of checked sums. As a process, it prints "under way" and then waits for a line of
 * input.
 */
final class Sums {
  private Sums() {}

  public static void main(String[] backend) {
    Ccl.run(
        2,
        CclOptions.builder().backend(backend[0]).build(),
        world -> {
          check(world, 10);
          world.barrier();
          if (world.rank() == 0) {
            System.out.println("under way");
            IO.readln();
          }
          world.barrier();
        });
  }

  static void check(Communicator world, int count) {
    int[] data = IntStream.range(0, count).map(i -> (i + 1) * (world.rank() + 1)).toArray();
    world.allReduce(data, ReduceOp.SUM);
    int factor = world.size() * (world.size() + 1) / 2;
    if (!Arrays.equals(IntStream.range(0, count).map(i -> (i + 1) * factor).toArray(), data)) {
      throw new AssertionError("a wrong sum on rank " + world.rank());
    }
  }
}
