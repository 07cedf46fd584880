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
      case "slow-exit" -> failAndEndSlowly(rank, args[1]);
      case "checkpoint" -> {
        onShutdown(Long.parseLong(args[1]));
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
      }
      case "prompt" -> {
        System.out.print("name? ");
        System.out.flush();
        System.out.println("got " + (char) System.in.read());
      }
      case "long-lines" -> {
        try (Communicator world = Ccl.join()) {
          world.barrier();
          for (int i = 0; i < 20; i++) {
            (rank == 0 ? System.err : System.out).println(Integer.toString(rank).repeat(200_000));
          }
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

  /** Rank 1 fails first but exits last. Rank 0 does not catch the PeerFailedException. */
  private static void failAndEndSlowly(int rank, String how) {
    ProcessHandle other;
    try (Communicator world = Ccl.join()) {
      long pid = ProcessHandle.current().pid();
      other = ProcessHandle.of(world.allReduce(pid, ReduceOp.SUM) - pid).orElseThrow();
      world.barrier();
      if (rank == 0) {
        world.barrier();
      } else if (!how.equals("cleanup")) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> outlive(other)));
        if (how.equals("exception")) {
          throw new IllegalStateException("rank 1's own");
        }
        System.exit(3);
      }
    }
    outlive(other);
    System.exit(3);
  }

  private static void outlive(ProcessHandle other) {
    while (other.isAlive()) {
      pause(10);
    }
    pause(300);
  }

  private static void onShutdown(long millis) {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  pause(millis);
                  System.out.println("saved");
                }));
  }

  private static void pause(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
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
