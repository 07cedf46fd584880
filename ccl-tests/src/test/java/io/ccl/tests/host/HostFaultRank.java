package io.ccl.tests.host;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One of the two ranks of a {@link HostFaultRecoveryTest}. It causes the fault that the argument
 * names, and then checks that the world still works.
 */
public final class HostFaultRank {
  /** Enough elements for a peer to read the buffer in place. */
  private static final int COUNT = 200_000;

  private static final int[] SUMS = IntStream.range(0, COUNT).map(i -> 3 * i).toArray();

  private HostFaultRank() {}

  public static void main(String[] args) throws Exception {
    loadClassesFromDirectories();
    try (Communicator world = Ccl.join()) {
      world.barrier();
      switch (args[0]) {
        case "passing shortage" -> briefShortage(world);
        case "lasting shortage" -> lastingShortage(world);
        case "too many children" -> tooManyChildren(world);
        case "many buffers" -> manyBuffers(world);
        case "interrupts" -> interrupts(world);
        case "deleted directory" -> deletedDirectory(world);
        case "none" -> {}
        default -> throw new IllegalArgumentException(args[0]);
      }
      try (Communicator child = world.split(0, world.rank());
          DeviceBuffer<Integer> data = allocateInput(world)) {
        firstCalls(child, data, 0);
      }
    }
  }

  /**
   * Preloads ccl's classes, because loading one from a build directory, unlike from a jar, needs a
   * descriptor.
   */
  private static void loadClassesFromDirectories() throws IOException, ClassNotFoundException {
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      Path root = Path.of(entry);
      if (root.endsWith("classes") && Files.isDirectory(root)) {
        try (Stream<Path> files = Files.walk(root)) {
          for (Path file : files.map(root::relativize).toList()) {
            String name = file.toString().replace(File.separatorChar, '.');
            if (name.startsWith("io.ccl.")
                && name.endsWith(".class")
                && !name.contains(".testkit.")) {
              Class.forName(
                  name.replaceFirst("\\.class$", ""), false, HostFaultRank.class.getClassLoader());
            }
          }
        }
      }
    }
  }

  private static void briefShortage(Communicator world) throws InterruptedException {
    for (int root = 0; root < 2; root++) {
      try (Communicator child = world.duplicate();
          DeviceBuffer<Integer> data = allocateInput(world)) {
        Thread releaser = runOutBriefly(world);
        firstCalls(child, data, root);
        releaser.join();
      }
    }
    Thread releaser = runOutBriefly(world);
    try (Communicator child = world.duplicate();
        DeviceBuffer<Integer> data = allocateInput(world)) {
      firstCalls(child, data, 0);
    }
    releaser.join();
  }

  private static void lastingShortage(Communicator world) {
    for (int root = 0; root < 2; root++) {
      int first = root;
      try (Communicator child = world.duplicate();
          DeviceBuffer<Integer> data = allocateInput(world)) {
        world.barrier();
        DescriptorExhaustion exhaustion = new DescriptorExhaustion(world.rank() == 1);
        world.barrier();
        expectFailure(() -> firstCalls(child, data, first), "ulimit -n");
        world.barrier();
        exhaustion.close();
      }
    }
  }

  private static void tooManyChildren(Communicator world) {
    List<Communicator> children = new ArrayList<>();
    expectFailure(
        () -> {
          while (true) {
            children.add(world.duplicate());
            children.getLast().barrier();
          }
        },
        "ulimit -n");
    world.barrier();
    children.forEach(Communicator::close);
  }

  private static void manyBuffers(Communicator world) throws IOException {
    for (int i = 0; i < 1100; i++) {
      world.allocate(DataType.INT8, 8 << 10);
    }
    List<FileInputStream> files = new ArrayList<>();
    while (files.size() < 750) {
      files.add(new FileInputStream("/dev/null"));
    }
    for (FileInputStream file : files) {
      file.close();
    }
  }

  /**
   * Interrupts a child communicator's first calls, a little later in each round, and repeats the
   * interrupt until they fail.
   */
  private static void interrupts(Communicator world) throws Exception {
    for (int round = 0; round < 24; round++) {
      int root = round % 2;
      try (Communicator child = world.duplicate();
          DeviceBuffer<Integer> data = allocateInput(world)) {
        world.barrier();
        Runnable calls =
            () -> {
              firstCalls(child, data, root);
              while (true) {
                child.barrier();
              }
            };
        FutureTask<?> outcome = new FutureTask<>(() -> expectFailure(calls, "interrupted"), null);
        Thread worker = Thread.ofPlatform().start(outcome);
        LockSupport.parkNanos(20_000L * round * round);
        while (world.rank() == 1 && worker.isAlive()) {
          worker.interrupt();
          LockSupport.parkNanos(20_000);
        }
        outcome.get();
      }
    }
  }

  private static void deletedDirectory(Communicator world) {
    world.barrier();
    File directory = new File(System.getProperty("ccl.shm.dir"));
    while (world.rank() == 1 && directory.exists()) {
      delete(directory);
    }
    world.barrier();
  }

  private static void delete(File file) {
    File[] entries = file.listFiles();
    for (int i = 0; entries != null && i < entries.length; i++) {
      delete(entries[i]);
    }
    file.delete();
  }

  private static DeviceBuffer<Integer> allocateInput(Communicator world) {
    DeviceBuffer<Integer> data = world.allocate(DataType.INT32, COUNT);
    int factor = world.rank() + 1;
    data.write(IntStream.range(0, COUNT).map(i -> i * factor).toArray());
    return data;
  }

  /**
   * Makes calls in which the root connects first, and then each rank reads the other's buffer in
   * place.
   */
  private static void firstCalls(Communicator child, DeviceBuffer<Integer> data, int root) {
    child.broadcast(new int[1], root);
    if (root == 0) {
      child.allReduce(data, ReduceOp.SUM);
    } else {
      child.reduce(data, data, ReduceOp.SUM, 0);
      child.broadcast(data, 0);
    }
    int[] sums = new int[COUNT];
    data.read(sums);
    if (!Arrays.equals(SUMS, sums)) {
      throw new AssertionError("wrong sums");
    }
    child.barrier();
  }

  private static void expectFailure(Runnable calls, String text) {
    try {
      calls.run();
    } catch (CclException e) {
      String message = String.valueOf(e.getMessage());
      if (!message.contains(text) || message.contains("CCL_SHM_DIR")) {
        throw new AssertionError("the wrong cause is named", e);
      }
      return;
    }
    throw new AssertionError("the calls succeeded");
  }

  /** Leaves rank 1 without descriptors until the returned thread ends. */
  private static Thread runOutBriefly(Communicator world) {
    world.barrier();
    DescriptorExhaustion exhaustion = new DescriptorExhaustion(world.rank() == 1);
    world.barrier();
    return Thread.ofPlatform()
        .start(
            () -> {
              LockSupport.parkNanos(300_000_000);
              exhaustion.close();
            });
  }

  /** Holds all free file descriptors until it is closed, including any that are freed later. */
  private static final class DescriptorExhaustion {
    private final List<FileInputStream> files = new ArrayList<>();
    private final Thread taker;
    private volatile boolean closed;

    DescriptorExhaustion(boolean wanted) {
      closed = !wanted;
      take();
      taker =
          Thread.ofPlatform()
              .daemon()
              .start(
                  () -> {
                    while (!closed) {
                      LockSupport.parkNanos(50_000_000);
                      take();
                    }
                  });
    }

    private synchronized void take() {
      try {
        while (!closed) {
          files.add(new FileInputStream("/dev/null"));
        }
      } catch (IOException usedUp) {
        // No descriptor is left, as intended.
      }
    }

    synchronized void close() {
      closed = true;
      LockSupport.unpark(taker);
      try {
        for (FileInputStream file : files) {
          file.close();
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
