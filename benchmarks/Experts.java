import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Dispatch;
import io.ccl.ExpertRouter;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Random;

/**
 * Times a dispatch and a combine, with experts that do nothing, against the usual hand-written
 * form: a counting sort, and three all-to-alls between buffers that are allocated once. The two
 * take turns.
 *
 * <pre>./ccl run -np 2 --pin benchmarks/Experts.java</pre>
 */
final class Experts {
  private static final int WIDTH = 1024;
  private static final long ROW_BYTES = (long) WIDTH * Float.BYTES;

  private final Communicator world;
  private final int expertCount;
  private final int choicesPerRow;
  private final int[] experts;
  private final float[] weights;
  private final DeviceBuffer<Float> tokens;
  private final DeviceBuffer<Float> sorted;
  private final DeviceBuffer<Float> arrived;
  private final DeviceBuffer<Float> out;

  private Experts(Communicator world, int rows, int expertsPerRank, int choicesPerRow) {
    this.world = world;
    this.expertCount = expertsPerRank * world.size();
    this.choicesPerRow = choicesPerRow;
    Random random = new Random(world.rank());
    experts = new int[rows * choicesPerRow];
    weights = new float[experts.length];
    for (int row = 0; row < rows; row++) {
      int[] chosen = random.ints(0, expertCount).distinct().limit(choicesPerRow).toArray();
      System.arraycopy(chosen, 0, experts, row * choicesPerRow, choicesPerRow);
    }
    Arrays.fill(weights, 1f / choicesPerRow);
    tokens = world.allocate(DataType.FLOAT32, (long) rows * WIDTH);
    out = world.allocate(DataType.FLOAT32, tokens.count());
    sorted = world.allocate(DataType.FLOAT32, tokens.count() * choicesPerRow);
    arrived = world.allocate(DataType.FLOAT32, sorted.count() * world.size());
    for (long i = 0; i < tokens.count(); i++) {
      tokens.asSegment().setAtIndex(ValueLayout.JAVA_FLOAT, i, random.nextInt(1000));
    }
  }

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      // The first pass warms the JIT compiler.
      for (boolean report : new boolean[] {false, true}) {
        for (int[] shape : new int[][] {{1024, 4, 2}, {1024, 32, 8}, {16, 4, 2}, {16, 32, 8}}) {
          new Experts(world, shape[0], shape[1], shape[2]).compare(report);
        }
      }
    }
  }

  private void compare(boolean report) {
    int calls = tokens.count() > 100_000 ? 60 : 6000;
    double[][] micros = new double[2][calls];
    try (tokens;
        sorted;
        arrived;
        out;
        ExpertRouter router = ExpertRouter.open(world, expertCount, WIDTH)) {
      Runnable[] forms = {this::byHand, () -> withRouter(router)};
      for (int call = 0; call < calls; call++) {
        for (int form = 0; form < forms.length; form++) {
          out.asSegment().fill((byte) 0);
          world.barrier();
          long start = System.nanoTime();
          forms[form].run();
          micros[form][call] = (System.nanoTime() - start) / 1e3;
          if (out.asSegment().mismatch(tokens.asSegment()) >= 0) {
            throw new AssertionError("the mean of a row's copies is not the row");
          }
        }
      }
    }
    double byHand = medianOfLaterHalf(micros[0]);
    double routed = medianOfLaterHalf(micros[1]);
    if (report && world.rank() == 0) {
      System.out.printf(
          "%5d rows, %d of %2d experts: by hand %8.1f us, ExpertRouter %8.1f us, %.2fx%n",
          experts.length / choicesPerRow,
          choicesPerRow,
          expertCount,
          byHand,
          routed,
          byHand / routed);
    }
  }

  private double medianOfLaterHalf(double[] times) {
    world.allReduce(times, ReduceOp.MAX);
    Arrays.sort(times, times.length / 2, times.length);
    return times[times.length * 3 / 4];
  }

  private void withRouter(ExpertRouter router) {
    try (Dispatch<Float> routed = router.dispatch(tokens, experts, weights)) {
      routed.combine(routed.rows(), out);
    }
  }

  /** It leaves the rows grouped by sender first, and so does less than the router. */
  private void byHand() {
    int[] counts = new int[expertCount];
    Arrays.stream(experts).forEach(expert -> counts[expert]++);
    int[] next = new int[expertCount];
    for (int expert = 1; expert < expertCount; expert++) {
      next[expert] = next[expert - 1] + counts[expert - 1];
    }
    int[] places = new int[experts.length];
    MemorySegment from = tokens.asSegment();
    MemorySegment rows = sorted.asSegment();
    for (int i = 0; i < experts.length; i++) {
      places[i] = next[experts[i]]++;
      MemorySegment.copy(
          from, i / choicesPerRow * ROW_BYTES, rows, places[i] * ROW_BYTES, ROW_BYTES);
    }
    long[] sent = elementsByRank(counts);
    world.allToAll(DeviceBuffer.wrap(counts), DeviceBuffer.wrap(counts));
    long[] received = elementsByRank(counts);
    DeviceBuffer<Float> here = arrived.slice(0, Arrays.stream(received).sum());
    world.allToAll(sorted, sent, here, received);
    world.allToAll(here, received, sorted, sent);
    float[] sum = new float[WIDTH];
    float[] term = new float[WIDTH];
    for (int i = 0; i < experts.length; i++) {
      MemorySegment.copy(rows, ValueLayout.JAVA_FLOAT, places[i] * ROW_BYTES, term, 0, WIDTH);
      addScaled(sum, weights[i], term);
      if ((i + 1) % choicesPerRow == 0) {
        out.write((long) (i / choicesPerRow) * WIDTH, sum);
        Arrays.fill(sum, 0);
      }
    }
  }

  private static void addScaled(float[] sum, float weight, float[] term) {
    for (int i = 0; i < sum.length; i++) {
      sum[i] += weight * term[i];
    }
  }

  private long[] elementsByRank(int[] rowsByExpert) {
    long[] elements = new long[world.size()];
    for (int expert = 0; expert < expertCount; expert++) {
      elements[expert * world.size() / expertCount] += (long) rowsByExpert[expert] * WIDTH;
    }
    return elements;
  }
}
