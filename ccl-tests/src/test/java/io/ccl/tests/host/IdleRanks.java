package io.ccl.tests.host;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Stream;

/**
 * Two thread ranks that print their ports and then stay idle during the fault that the argument
 * names, so that only the backend's threads meet it. Then they open a communicator, which needs
 * those threads.
 */
public final class IdleRanks {
  private static final long FAULT_NANOS = 1_500_000_000;
  private static final Logger BACKENDS = Logger.getLogger("io.ccl.backend");

  private static volatile boolean idle;
  private static volatile boolean over;

  private IdleRanks() {}

  public static void main(String[] args) {
    Ccl.run(
        2,
        world -> {
          world.barrier();
          if (world.rank() == 0) {
            while (!idle) {
              LockSupport.parkNanos(1_000_000);
            }
            injectFault(args[0]);
          }
          for (idle = true; !over; ) {
            LockSupport.parkNanos(10_000_000);
          }
          try (Communicator child = world.duplicate()) {
            if (child.allReduce(world.rank() + 1, ReduceOp.SUM) != 3) {
              throw new AssertionError("a wrong sum");
            }
          }
        });
  }

  private static void injectFault(String fault) {
    try {
      List<Thread> threads =
          Thread.getAllStackTraces().keySet().stream()
              .filter(thread -> thread.getName().matches("ccl-(tcp|aeron).*"))
              .toList();
      printPorts();
      if (fault.equals("full heap")) {
        FullHeap.hold(FAULT_NANOS);
      } else {
        breakLogger();
        FullHeap.sleep(FAULT_NANOS);
      }
      if (threads.isEmpty() || !threads.stream().allMatch(Thread::isAlive)) {
        throw new AssertionError("a thread has ended: " + threads);
      }
      System.out.println("over");
    } finally {
      over = true;
    }
  }

  private static void breakLogger() {
    BACKENDS.setLevel(Level.ALL);
    BACKENDS.addHandler(
        new Handler() {
          @Override
          public void publish(LogRecord record) {
            throw new LinkageError("a broken logger");
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        });
  }

  /** Prints "tcp PORT" or "udp PORT" for each socket of this process that has no peer. */
  private static void printPorts() {
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      Set<String> own = new HashSet<>();
      for (Path descriptor : descriptors.toList()) {
        try {
          own.add(Files.readSymbolicLink(descriptor).toString());
        } catch (IOException closedSince) {
          // It was closed after the listing, so it is not one of the backend's sockets.
        }
      }
      for (String table : List.of("tcp", "tcp6", "udp", "udp6")) {
        Path file = Path.of("/proc/net", table);
        for (String line : Files.exists(file) ? Files.readAllLines(file) : List.<String>of()) {
          String[] row = line.trim().split("\\s+", -1);
          if (row[2].endsWith(":0000") && own.contains("socket:[" + row[9] + "]")) {
            System.out.println(
                table.substring(0, 3) + " " + Integer.parseInt(row[1].split(":", -1)[1], 16));
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
