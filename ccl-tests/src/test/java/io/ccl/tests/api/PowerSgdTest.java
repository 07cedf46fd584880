package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.PowerSgd;
import io.ccl.ReduceOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

class PowerSgdTest {
  private static final int ROWS = 300;
  private static final int COLUMNS = 63;
  private static final int MATRIX = ROWS * COLUMNS;
  private static final int COUNT = MATRIX + 5;
  private static final List<long[]> SHAPES = List.of(new long[] {ROWS, 7, 9}, new long[] {5});

  private static PowerSgd.Builder ofRankTwo() {
    return PowerSgd.builder(SHAPES).matrixRank(2);
  }

  /** A matrix and a bias, end to end in one array. */
  private static final class Model implements AutoCloseable {
    final float[] values = new float[COUNT];
    final float[] residual = new float[COUNT];
    final GradientReducer reducer;

    Model(Communicator world, PowerSgd powerSgd, ReduceOp op) {
      DeviceBuffer<Float> all = DeviceBuffer.wrap(values);
      reducer =
          GradientReducer.builder(world, List.of(all.slice(0, MATRIX), all.slice(MATRIX, 5)))
              .op(op)
              .compression(powerSgd, DeviceBuffer.wrap(residual))
              .build();
    }

    float[] step(IntToDoubleFunction gradient) {
      IntStream.range(0, COUNT).forEach(i -> values[i] = (float) gradient.applyAsDouble(i));
      reducer.markReady(1);
      reducer.markReady(0);
      reducer.finish();
      return values.clone();
    }

    @Override
    public void close() {
      reducer.close();
    }
  }

  private static IntToDoubleFunction noise(long seed) {
    double[] values = new Random(seed).doubles(COUNT, -1, 1).toArray();
    return i -> values[i];
  }

  /** Each rank's gradient has rank 1. */
  private static double outer(int rank, int i) {
    int row = i / COLUMNS;
    return Math.sin((rank + 1.0) * row) * Math.cos((rank + 2.0) * (i % COLUMNS));
  }

  @Test
  void aSumOfLowRankArrivesWholeEvenAfterZerosAndANaN() {
    ThreadRanks.run(
        2,
        world -> {
          try (Model model = new Model(world, ofRankTwo().build(), ReduceOp.AVG)) {
            assertArrayEquals(new float[COUNT], model.step(_ -> 0), 0);
            float[] spoilt =
                model.step(i -> i == 77 && world.rank() == 1 ? Double.POSITIVE_INFINITY : 1);
            assertTrue(Float.isNaN(spoilt[77]));
            assertEquals(1, spoilt[MATRIX]);
            assertArrayEquals(new float[COUNT], model.residual, 0);
            float[] mean = model.step(i -> outer(world.rank(), i));
            for (int i = 0; i < COUNT; i++) {
              assertEquals((outer(0, i) + outer(1, i)) / 2, mean[i], 1e-4);
            }
          }
        });
  }

  @Test
  void deliveredSumsPlusResidualsEqualTheInputsAndOnlyLaterStepsLoseAnything() {
    ThreadRanks.run(
        3,
        world -> {
          double[] undelivered = new double[COUNT];
          try (Model model = new Model(world, ofRankTwo().plainSteps(2).build(), ReduceOp.SUM)) {
            for (int step = 0; step < 8; step++) {
              IntToDoubleFunction input = noise(10L * step + world.rank());
              float[] sum = model.step(input);
              world.checkReplicas(List.of(DeviceBuffer.wrap(sum)));
              Arrays.setAll(
                  undelivered,
                  i -> undelivered[i] + input.applyAsDouble(i) - (world.rank() == 0 ? sum[i] : 0));
              assertEquals(step < 2, Arrays.equals(model.residual, new float[COUNT]));
            }
            Arrays.setAll(undelivered, i -> undelivered[i] - model.residual[i]);
          }
          world.allReduce(undelivered, ReduceOp.SUM);
          assertArrayEquals(new double[COUNT], undelivered, 1e-4);
        });
  }

  @Test
  void aRunResumesWithTheSameBitsIfOneRankRestoresTheState() {
    ThreadRanks.run(
        2,
        world -> {
          PowerSgd first = ofRankTwo().build();
          PowerSgd second = ofRankTwo().build();
          try (Model original = new Model(world, first, ReduceOp.AVG)) {
            original.step(noise(world.rank()));
            if (world.rank() == 1) {
              second.restore(first.save());
            }
            try (Model resumed = new Model(world, second, ReduceOp.AVG)) {
              System.arraycopy(original.residual, 0, resumed.residual, 0, COUNT);
              assertArrayEquals(
                  original.step(noise(5 + world.rank())), resumed.step(noise(5 + world.rank())));
              assertEquals(2, second.steps());
            }
          }
        });
  }

  /** The bytes are made as the manual describes version 1, which every release must read. */
  @Test
  void versionOneIsReadWholeAndOtherBytesAreRefused() {
    ByteBuffer bytes = ByteBuffer.allocate(40 + 8 * COLUMNS).order(ByteOrder.LITTLE_ENDIAN);
    bytes.put(new byte[] {'P', 'S', 'G', 'D'}).putInt(1).putLong(41).putInt(1);
    bytes.putInt(0).putInt(ROWS).putInt(COLUMNS).putInt(2);
    IntStream.range(0, 2 * COLUMNS).forEach(i -> bytes.putFloat(i / 100f));
    CRC32C crc = new CRC32C();
    crc.update(bytes.array(), 0, bytes.position());
    byte[] saved = bytes.putInt((int) crc.getValue()).array();
    PowerSgd state = ofRankTwo().build();
    state.restore(saved);
    assertEquals(41, state.steps());

    refused(state, new byte[3], "no PowerSGD state");
    refused(state, Arrays.copyOf(saved, 100), "damaged or cut short");
    refused(state, PowerSgd.builder(SHAPES).build().save(), "other shapes or another matrix rank");
    byte[] later = saved.clone();
    later[4] = 2;
    refused(state, later, "version 2");
    assertArrayEquals(saved, state.save());
  }

  @Test
  void ranksMustAgreeAndShapesMustFit() {
    ThreadRanks.expectMismatch(
        2,
        world ->
            new Model(world, ofRankTwo().matrixRank(1 + world.rank()).build(), ReduceOp.SUM)
                .close(),
        "matrixRank");
    ThreadRanks.run(
        1,
        world -> {
          PowerSgd other =
              PowerSgd.builder(List.of(new long[] {ROWS, COLUMNS}, new long[] {6})).build();
          assertMentions(
              assertThrows(
                  IllegalArgumentException.class, () -> new Model(world, other, ReduceOp.SUM)),
              "gradient 1 has 5 elements, but its shape has 6");
        });
  }

  private static void refused(PowerSgd state, byte[] bytes, String reason) {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> state.restore(bytes)), reason);
  }
}
