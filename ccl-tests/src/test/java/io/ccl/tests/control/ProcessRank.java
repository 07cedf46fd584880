package io.ccl.tests.control;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import java.util.concurrent.locks.LockSupport;

/** A rank that is a process of its own. Its argument says what it does once it has joined. */
public final class ProcessRank {
  private ProcessRank() {}

  public static void main(String[] args) throws Exception {
    System.out.println("starting");
    Communicator world = Ccl.join();
    checkSum(world);
    System.out.println("rank " + world.rank() + " of " + world.size() + " joined");
    switch (args[0]) {
      case "close" -> world.close();
      case "exit" -> {}
      case "halt-on-failure" -> {
        try {
          world.barrier();
        } catch (PeerFailedException e) {
          Runtime.getRuntime().halt(1);
        }
      }
      case "shrink-on-failure" -> {
        try {
          while (true) {
            checkSum(world);
          }
        } catch (CclException e) {
          try (Communicator rest = world.shrink()) {
            checkSum(rest);
            System.out.println("shrunk to " + rest.size());
          }
        }
      }
      case "call-from-hook" ->
          Runtime.getRuntime().addShutdownHook(new Thread(() -> callUntilRefused(world)));
      case "idle" -> System.in.read();
      case "shrink" -> world.shrink();
      case "rounds" -> {
        for (int round = Integer.parseInt(args[1]); round > 0; round--) {
          checkSum(world);
          Thread.sleep(Integer.parseInt(args[2]));
        }
        world.close();
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  private static void callUntilRefused(Communicator world) {
    try {
      while (true) {
        world.allocate(DataType.INT8, 1).close();
        LockSupport.parkNanos(1_000_000);
      }
    } catch (IllegalStateException e) {
      System.out.println("refused: " + e.getMessage());
    }
  }

  static void checkSum(Communicator world) {
    long[] data = {1L << world.rank(), world.rank()};
    world.allReduce(data, ReduceOp.SUM);
    int size = world.size();
    if (data[0] != (1L << size) - 1 || data[1] != size * (size - 1) / 2) {
      throw new AssertionError("the sum is " + data[0] + ", " + data[1]);
    }
  }
}
