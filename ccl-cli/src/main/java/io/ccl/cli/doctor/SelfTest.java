package io.ccl.cli.doctor;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.cli.support.Text;
import java.time.Duration;
import java.util.Arrays;

/** One rank of a short job that sums small and large, allocated and wrapped buffers. */
public final class SelfTest {
  private SelfTest() {}

  /** Exits with status 1 and one line if anything fails. */
  public static void main(String[] args) {
    try (Communicator world =
        Ccl.join(CclOptions.builder().timeout(Duration.ofSeconds(60)).build())) {
      for (int count : new int[] {3, 100_003}) {
        try (DeviceBuffer<Integer> allocated = world.allocate(DataType.INT32, count)) {
          check(world, allocated);
          check(world, DeviceBuffer.wrap(new int[count]));
        }
      }
    } catch (CclException | IllegalArgumentException e) {
      System.err.println(Text.line(String.valueOf(e.getMessage())));
      System.exit(1);
    }
  }

  private static void check(Communicator world, DeviceBuffer<Integer> buffer) {
    int ranks = world.size();
    int[] values = new int[(int) buffer.count()];
    Arrays.setAll(values, i -> (world.rank() + 1) * (i + 1));
    buffer.write(values);
    world.allReduce(buffer, ReduceOp.SUM);
    buffer.read(values);
    for (int i = 0; i < values.length; i++) {
      int expected = ranks * (ranks + 1) / 2 * (i + 1);
      if (values[i] != expected) {
        throw new CclException("element " + i + " of a sum is " + values[i] + ", not " + expected);
      }
    }
  }
}
