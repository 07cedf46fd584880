import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DataType.BFloat16;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * Decodes tokens through one tensor-parallel transformer block, with random bfloat16 weights. Each
 * rank holds some of the attention heads and some of the hidden units, so a token costs two
 * bfloat16 all-reduces.
 *
 * <p>{@code ./ccl run -np 2 examples/TransformerBlock.java}
 */
public final class TransformerBlock {
  private static final int HEADS = 8;
  private static final int HEAD_WIDTH = 64;
  private static final int WIDTH = HEADS * HEAD_WIDTH;
  private static final int HIDDEN = 4 * WIDTH;
  private static final int TOKENS = 128;
  private static final int SEQUENCES = 3;

  private final Communicator world;
  private final Matrix query;
  private final Matrix key;
  private final Matrix value;
  private final Matrix mix;
  private final Matrix up;
  private final Matrix down;
  private final DeviceBuffer<BFloat16> shared;
  private final List<float[]> keys = new ArrayList<>();
  private final List<float[]> values = new ArrayList<>();

  private TransformerBlock(Communicator world) {
    this.world = world;
    Range all = new Range(0, WIDTH);
    Range heads = ownShare(HEADS, HEAD_WIDTH);
    Range hidden = ownShare(HIDDEN, 1);
    query = new Matrix(1, all, heads);
    key = new Matrix(2, all, heads);
    value = new Matrix(3, all, heads);
    mix = new Matrix(4, heads, all);
    up = new Matrix(5, all, hidden);
    down = new Matrix(6, hidden, all);
    shared = world.allocate(DataType.BFLOAT16, WIDTH);
  }

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      TransformerBlock block = new TransformerBlock(world);
      float[] last = new float[WIDTH];
      long best = Long.MAX_VALUE;
      for (int sequence = 0; sequence < SEQUENCES; sequence++) {
        long start = System.nanoTime();
        last = block.decodeSequence();
        best = Math.min(best, world.allReduce(System.nanoTime() - start, ReduceOp.MAX));
      }
      if (world.rank() == 0) {
        System.out.printf(
            "%.0f us per token (best of %d sequences of %d)%nresult: the last output begins",
            best / 1e3 / TOKENS, SEQUENCES, TOKENS);
        for (int i = 0; i < 8; i++) {
          System.out.printf(Locale.ROOT, " %.3f", last[i]);
        }
        System.out.println();
      }
    }
  }

  private float[] decodeSequence() {
    keys.clear();
    values.clear();
    Random embeddings = new Random(1);
    float[] x = new float[WIDTH];
    for (int token = 0; token < TOKENS; token++) {
      for (int i = 0; i < WIDTH; i++) {
        x[i] = embeddings.nextFloat(-1, 1);
      }
      addOverRanks(x, mix.times(attend(normalised(x))));
      float[] hidden = up.times(normalised(x));
      for (int i = 0; i < hidden.length; i++) {
        hidden[i] /= 1 + (float) Math.exp(-hidden[i]); // SiLU.
      }
      addOverRanks(x, down.times(hidden));
    }
    return x;
  }

  /** Adds the sum of all ranks' parts to x. */
  private void addOverRanks(float[] x, float[] part) {
    short[] bits = new short[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
      bits[i] = BFloat16.fromFloat(part[i]);
    }
    shared.write(bits);
    world.allReduce(shared, ReduceOp.SUM);
    shared.read(bits);
    for (int i = 0; i < WIDTH; i++) {
      x[i] += BFloat16.toFloat(bits[i]);
    }
  }

  /** Runs this rank's heads over the tokens so far. */
  private float[] attend(float[] x) {
    float[] q = query.times(x);
    keys.add(key.times(x));
    values.add(value.times(x));
    float[] output = new float[q.length];
    for (int head = 0; head < q.length; head += HEAD_WIDTH) {
      float[] scores = new float[keys.size()];
      for (int t = 0; t < scores.length; t++) {
        float[] k = keys.get(t);
        for (int i = head; i < head + HEAD_WIDTH; i++) {
          scores[t] += q[i] * k[i];
        }
        scores[t] /= (float) Math.sqrt(HEAD_WIDTH);
      }
      float[] attention = Softmax.of(scores);
      for (int t = 0; t < scores.length; t++) {
        float[] v = values.get(t);
        for (int i = head; i < head + HEAD_WIDTH; i++) {
          output[i] += attention[t] * v[i];
        }
      }
    }
    return output;
  }

  private static float[] normalised(float[] x) {
    float squares = 0;
    for (float element : x) {
      squares += element * element;
    }
    float[] scaled = new float[x.length];
    for (int i = 0; i < x.length; i++) {
      scaled[i] = x[i] / (float) Math.sqrt(squares / x.length + 1e-6);
    }
    return scaled;
  }

  private Range ownShare(int units, int unitWidth) {
    int first = units * world.rank() / world.size();
    int end = units * (world.rank() + 1) / world.size();
    return new Range(first * unitWidth, (end - first) * unitWidth);
  }

  private record Range(int first, int length) {}

  /** Some rows and columns of a matrix whose elements depend only on the seed and their place. */
  private static final class Matrix {
    private final short[][] rows;
    private final int width;

    Matrix(long seed, Range inputs, Range outputs) {
      width = outputs.length();
      rows = new short[inputs.length()][width];
      for (int i = 0; i < rows.length; i++) {
        for (int j = 0; j < width; j++) {
          long place = (seed * HIDDEN + inputs.first() + i) * HIDDEN + outputs.first() + j;
          rows[i][j] = BFloat16.fromFloat(new SplittableRandom(place).nextFloat(-0.1f, 0.1f));
        }
      }
    }

    float[] times(float[] x) {
      float[] y = new float[width];
      for (int i = 0; i < rows.length; i++) {
        short[] row = rows[i];
        float factor = x[i];
        for (int j = 0; j < y.length; j++) {
          y[j] += factor * BFloat16.toFloat(row[j]);
        }
      }
      return y;
    }
  }
}
