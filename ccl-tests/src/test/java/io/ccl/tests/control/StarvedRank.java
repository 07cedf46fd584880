package io.ccl.tests.control;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

/**
 * Rank 1 of a {@link HeapOrDescriptorShortageTest}: a process that uses up its own heap or file
 * descriptors.
 */
public final class StarvedRank {
  private static Object[] ballast;

  private StarvedRank() {}

  public static void main(String[] args) throws Exception {
    Communicator world = Ccl.join();
    ProcessRank.checkSum(world);
    try {
      switch (args[0]) {
        case "heap-between-calls" -> withFullHeap();
        case "heap-while-pending" -> awaitWithFullHeap(world, args[1]);
        case "descriptors" -> splitWithoutDescriptors(world, Integer.parseInt(args[1]));
        default -> throw new IllegalArgumentException(args[0]);
      }
      ProcessRank.checkSum(world);
      System.out.println("finished");
    } catch (CclException | OutOfMemoryError e) {
      System.out.println("failed: " + e);
    }
    // Stay alive, so that the test's rank learns of the failure from this rank and not from its
    // exit.
    System.in.read();
  }

  private static void awaitWithFullHeap(Communicator world, String call) throws Exception {
    DeviceBuffer<Integer> data = DeviceBuffer.wrap(new int[70_000]);
    Request request =
        call.equals("receive")
            ? world.async().receive(data, 0, 0)
            : world.async().allReduce(data, ReduceOp.MAX);
    Future<Void> future = request.toFuture();
    withFullHeap();
    System.out.println("the heap is free");
    try {
      future.get();
    } catch (ExecutionException e) {
      request.await();
      throw new AssertionError("the future failed, and the request did not", e);
    }
  }

  /**
   * Keeps the heap full for 2 s, refilling any space that other threads free. The time counts from
   * when it is first full, since filling it can take longer than that on a busy machine.
   */
  private static void withFullHeap() {
    // Both are called once now, because linking a method on its first call allocates.
    LockSupport.parkNanos(1);
    var _ = System.nanoTime();
    fillHeap();
    long start = System.nanoTime();
    do {
      LockSupport.parkNanos(50_000_000);
      fillHeap();
    } while (System.nanoTime() - start < 2_000_000_000);
    ballast = null;
  }

  private static void fillHeap() {
    for (int length = 1 << 16; length > 0; length /= 16) {
      try {
        while (true) {
          Object[] more = new Object[length];
          more[0] = ballast;
          ballast = more;
        }
      } catch (OutOfMemoryError full) {
        // Smaller pieces may still fit.
      }
    }
  }

  /** The child's ranks have no control connection to each other yet, so one must be opened. */
  private static void splitWithoutDescriptors(Communicator world, int millis) throws Exception {
    world.duplicate().close();
    List<Closeable> files = new CopyOnWriteArrayList<>();
    Thread releaser =
        Thread.ofPlatform()
            .daemon()
            .unstarted(
                () -> {
                  LockSupport.parkNanos(millis * 1_000_000L);
                  for (Closeable file : files) {
                    try {
                      file.close();
                    } catch (IOException e) {
                      throw new UncheckedIOException(e);
                    }
                  }
                });
    try {
      while (true) {
        files.add(new FileInputStream("/dev/null"));
      }
    } catch (IOException full) {
      releaser.start();
    }
    try (Communicator child = world.split(0, world.rank() == 0 ? 9 : world.rank())) {
      ProcessRank.checkSum(child);
    }
  }
}
