package io.ccl.cli;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** The program that the launcher's tests start. Its first argument says what it does. */
public final class Rank {
  private Rank() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    int rank = Integer.parseInt(System.getenv("CCL_RANK"));
    switch (args[0]) {
      case "echo" -> {
        String input = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);
        System.out.println(
            List.of(args) + " " + System.getProperty("x") + " " + System.getenv("Y") + " " + input);
        System.err.print("unfinished");
      }
      case "sum" -> {
        try (Communicator world = Ccl.join()) {
          System.out.println(sum(world) + " of " + world.size() + " on " + world.backend());
        }
      }
      case "fail" -> {
        if (rank == 1) {
          System.exit(7);
        }
        Thread.sleep(Long.MAX_VALUE);
      }
      case "flaky" -> {
        try (Communicator world = Ccl.join()) {
          if (Integer.parseInt(System.getenv("CCL_RESTART_COUNT")) < Integer.parseInt(args[1])) {
            Runtime.getRuntime().halt(9);
          }
          System.out.println(sum(world));
        }
      }
      case "survive" -> survive(rank);
      case "sleep" -> {
        try (Communicator world = Ccl.join()) {
          Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
          System.out.println("ready " + sum(world));
          Thread.sleep(Long.MAX_VALUE);
        }
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  private static void survive(int rank) {
    try (Communicator world = Ccl.join()) {
      try {
        world.barrier();
        if (rank == 0) {
          Runtime.getRuntime().halt(9);
        }
        world.barrier();
      } catch (PeerFailedException e) {
        try (Communicator survivors = world.shrink()) {
          System.out.println(sum(survivors) + " of " + survivors.size());
        }
      }
    }
  }

  private static int sum(Communicator world) {
    int[] bit = {1 << world.rank()};
    world.allReduce(bit, ReduceOp.SUM);
    return bit[0];
  }
}
