import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.Dispatch;
import io.ccl.ExpertRouter;
import io.ccl.ReduceOp;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * One layer of a mixture of experts, with random weights. Each rank has a share of the tokens and a
 * share of the experts, and a gate sends each token to its two best experts.
 *
 * <p>{@code ./ccl run -np 3 examples/MixtureOfExperts.java}
 */
public final class MixtureOfExperts {
  private static final int TOKENS = 500;
  private static final int WIDTH = 64;
  private static final int EXPERTS = 8;
  private static final int CHOICES = 2;

  private MixtureOfExperts() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join();
        ExpertRouter router = ExpertRouter.open(world, EXPERTS, WIDTH)) {
      int first = TOKENS * world.rank() / world.size();
      int rows = TOKENS * (world.rank() + 1) / world.size() - first;
      float[] tokens = new float[rows * WIDTH];
      System.arraycopy(gaussian(-1, TOKENS * WIDTH), first * WIDTH, tokens, 0, tokens.length);

      float[] scores = multiply(tokens, gaussian(-2, WIDTH * EXPERTS), EXPERTS);
      int[] experts = new int[rows * CHOICES];
      float[] weights = new float[rows * CHOICES];
      for (int row = 0; row < rows; row++) {
        int at = row * EXPERTS;
        List<Integer> best =
            IntStream.range(0, EXPERTS)
                .boxed()
                .sorted(Comparator.comparingDouble(expert -> -scores[at + expert]))
                .toList();
        float[] shares =
            Softmax.of(new float[] {scores[at + best.get(0)], scores[at + best.get(1)]});
        for (int choice = 0; choice < CHOICES; choice++) {
          experts[row * CHOICES + choice] = best.get(choice);
          weights[row * CHOICES + choice] = shares[choice];
        }
      }

      float[] output = new float[tokens.length];
      try (Dispatch<Float> routed = router.dispatch(DeviceBuffer.wrap(tokens), experts, weights)) {
        for (int expert = router.firstExpert(); expert < router.endExpert(); expert++) {
          System.out.println("expert " + expert + " gets " + routed.rowCount(expert) + " tokens");
          float[] input = new float[routed.rowCount(expert) * WIDTH];
          routed.rows(expert).read(input);
          routed.rows(expert).write(multiply(input, gaussian(expert, WIDTH * WIDTH), WIDTH));
        }
        routed.combine(routed.rows(), DeviceBuffer.wrap(output));
      }

      // Weighting by position makes the result depend on each row's coming home to its own place.
      double own =
          IntStream.range(0, output.length)
              .mapToDouble(i -> output[i] * Math.cos(first * WIDTH + i))
              .sum();
      double checksum = world.allReduce(own, ReduceOp.SUM);
      if (world.rank() == 0) {
        System.out.printf(Locale.ROOT, "result: checksum %.4f%n", checksum);
      }
    }
  }

  /** Multiplies rows of {@link #WIDTH} by a matrix with this many columns. */
  private static float[] multiply(float[] rows, float[] matrix, int columns) {
    float[] product = new float[rows.length / WIDTH * columns];
    for (int i = 0; i < rows.length; i++) {
      for (int column = 0; column < columns; column++) {
        product[i / WIDTH * columns + column] += rows[i] * matrix[i % WIDTH * columns + column];
      }
    }
    return product;
  }

  private static float[] gaussian(long seed, int count) {
    Random random = new Random(seed);
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian(0, 0.3);
    }
    return values;
  }
}
