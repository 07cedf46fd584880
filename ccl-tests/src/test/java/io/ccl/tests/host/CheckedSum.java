package io.ccl.tests.host;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A rank that all-reduces as many MiB as its first argument says, and checks every element. */
public final class CheckedSum {
  private CheckedSum() {}

  public static void main(String[] args) {
    int count = Integer.parseInt(args[0]) << 18;
    try (Communicator world = Ccl.join();
        DeviceBuffer<Integer> data = world.allocate(DataType.INT32, count)) {
      MemorySegment elements = data.asSegment();
      int n = world.size();
      for (int i = 0; i < count; i++) {
        elements.setAtIndex(ValueLayout.JAVA_INT, i, i * (world.rank() + 1));
      }
      world.allReduce(data, ReduceOp.SUM);
      for (int i = 0; i < count; i++) {
        if (elements.getAtIndex(ValueLayout.JAVA_INT, i) != i * (n * (n + 1) / 2)) {
          throw new AssertionError("element " + i + " is wrong");
        }
      }
      if (args.length > 1) {
        fillSharedMemory(world, Integer.parseInt(args[1]));
      }
      System.out.println("right over " + world.lastStats().transport());
    }
  }

  /** Allocates small buffers that could fill shared memory, and then needs room for a child. */
  private static void fillSharedMemory(Communicator world, int buffers) {
    for (int i = 0; i < buffers; i++) {
      world.allocate(DataType.INT8, 256 << 10);
    }
    try (Communicator child = world.duplicate()) {
      child.barrier();
    }
  }
}
