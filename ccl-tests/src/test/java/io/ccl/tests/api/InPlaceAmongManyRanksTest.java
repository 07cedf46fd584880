package io.ccl.tests.api;

import static io.ccl.ReduceOp.AVG;
import static io.ccl.ReduceOp.MAX;
import static io.ccl.ReduceOp.SUM;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class InPlaceAmongManyRanksTest {
  /** One rank that is out of place makes all ranks copy, so the two results come by both paths. */
  @ParameterizedTest
  @ValueSource(ints = {3, 4, 7})
  void reducingInPeersMemoryGivesTheBitsOfCopying(int size) {
    ThreadRanks.run(
        size,
        world -> {
          for (int count : new int[] {2_049, 10_007, 600_001}) {
            for (ReduceOp op : List.of(SUM, AVG, MAX)) {
              float[] shared = values(world.rank(), count);
              float[] copied = shared.clone();
              DeviceBuffer<Float> out = DeviceBuffer.wrap(copied);
              world.allReduce(world.rank() == 1 ? DeviceBuffer.wrap(shared) : out, out, op);
              world.allReduce(shared, op);
              assertArrayEquals(copied, shared);
              if (op == SUM) {
                double exact =
                    IntStream.range(0, size)
                        .mapToDouble(rank -> values(rank, count)[count - 1])
                        .sum();
                assertEquals(exact, shared[count - 1], exact * 1e-5);
              }
            }
          }
        });
  }

  private static float[] values(int rank, int count) {
    Random random = new Random(rank);
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = random.nextFloat() * (1 << random.nextInt(20));
    }
    return values;
  }
}
