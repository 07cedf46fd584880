import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** A small classifier of ReLU layers, for the training examples. Each rank has a whole copy. */
final class Network {
  static final int BATCH = 128;

  private static final int[] WIDTHS = {FashionMnist.PIXELS, 64, 32, FashionMnist.CLASSES};
  private static final int LAYERS = WIDTHS.length - 1;
  private static final float LEARNING_RATE = 0.1f;

  /** For each layer, a row of weights for each input and a last row of biases. */
  final float[][] weights = new float[LAYERS][];

  private final float[][] gradients = new float[LAYERS][];

  Network() {
    Random random = new Random(1);
    for (int layer = 0; layer < LAYERS; layer++) {
      weights[layer] = new float[(WIDTHS[layer] + 1) * WIDTHS[layer + 1]];
      gradients[layer] = new float[weights[layer].length];
      for (int i = 0; i < WIDTHS[layer] * WIDTHS[layer + 1]; i++) {
        weights[layer][i] = (float) random.nextGaussian(0, Math.sqrt(2.0 / WIDTHS[layer]));
      }
    }
  }

  static List<long[]> shapes() {
    return IntStream.range(0, LAYERS)
        .mapToObj(layer -> new long[] {WIDTHS[layer] + 1, WIDTHS[layer + 1]})
        .toList();
  }

  List<DeviceBuffer<Float>> gradients() {
    return Arrays.stream(gradients).map(DeviceBuffer::wrap).toList();
  }

  /** Returns this rank's share of a step's batch, which is the same for any number of ranks. */
  static List<FashionMnist.Image> batch(
      Communicator world, List<FashionMnist.Image> images, int step) {
    int first = step % (images.size() / BATCH) * BATCH;
    return share(world, images.subList(first, first + BATCH));
  }

  /** Computes the gradients of these images' loss, and reports each layer's as it is done. */
  double backward(List<FashionMnist.Image> images, IntConsumer layerDone) {
    float[][][] values = images.stream().map(this::forward).toArray(float[][][]::new);
    float[][] errors = new float[images.size()][];
    double loss = 0;
    for (int n = 0; n < errors.length; n++) {
      errors[n] = values[n][LAYERS];
      loss -= Math.log(errors[n][images.get(n).label()]);
      errors[n][images.get(n).label()] -= 1;
    }
    for (int layer = LAYERS - 1; layer >= 0; layer--) {
      Arrays.fill(gradients[layer], 0);
      for (int n = 0; n < errors.length; n++) {
        errors[n] = backward(layer, values[n][layer], errors[n]);
      }
      layerDone.accept(layer);
    }
    return loss;
  }

  private float[] backward(int layer, float[] input, float[] error) {
    float[] inputError = new float[WIDTHS[layer]];
    for (int i = 0; i < input.length; i++) {
      if (input[i] != 0) {
        for (int j = 0; j < error.length; j++) {
          gradients[layer][i * error.length + j] += input[i] * error[j];
        }
        for (int j = 0; layer > 0 && i < inputError.length && j < error.length; j++) {
          inputError[i] += weights[layer][i * error.length + j] * error[j];
        }
      }
    }
    return inputError;
  }

  /** Takes a step of gradient descent, once the gradients are summed over the whole batch. */
  void update() {
    for (int layer = 0; layer < LAYERS; layer++) {
      for (int i = 0; i < weights[layer].length; i++) {
        weights[layer][i] -= LEARNING_RATE / BATCH * gradients[layer][i];
      }
    }
  }

  /** Has each rank score a share of the images, and rank 0 print the result. */
  void report(Communicator world, List<FashionMnist.Image> images) {
    double[] score = new double[2];
    for (FashionMnist.Image image : share(world, images)) {
      float[] probabilities = forward(image)[LAYERS];
      float ofLabel = probabilities[image.label()];
      score[0] -= Math.log(ofLabel);
      score[1] +=
          IntStream.range(0, probabilities.length).anyMatch(i -> probabilities[i] > ofLabel)
              ? 0
              : 1;
    }
    world.allReduce(score, ReduceOp.SUM);
    if (world.rank() == 0) {
      System.out.printf(
          Locale.ROOT,
          "result: test loss %.4f, accuracy %.4f%n",
          score[0] / images.size(),
          score[1] / images.size());
    }
  }

  /**
   * Returns each layer's input, which ends in a 1 for the biases, and then the classes'
   * probabilities.
   */
  private float[][] forward(FashionMnist.Image image) {
    float[][] values = new float[LAYERS + 1][];
    float[] output = new float[0];
    for (int layer = 0; layer < LAYERS; layer++) {
      float[] input = new float[WIDTHS[layer] + 1];
      values[layer] = input;
      for (int i = 0; i < WIDTHS[layer]; i++) {
        input[i] = layer == 0 ? image.pixel(i) : Math.max(0, output[i]);
      }
      input[WIDTHS[layer]] = 1;
      output = new float[WIDTHS[layer + 1]];
      for (int i = 0; i < input.length; i++) {
        for (int j = 0; input[i] != 0 && j < output.length; j++) {
          output[j] += input[i] * weights[layer][i * output.length + j];
        }
      }
    }
    values[LAYERS] = Softmax.of(output);
    return values;
  }

  private static <T> List<T> share(Communicator world, List<T> all) {
    return all.subList(
        all.size() * world.rank() / world.size(), all.size() * (world.rank() + 1) / world.size());
  }
}
