import io.ccl.Communicator;
import io.ccl.ReduceOp;
import io.ccl.spark.CclSpark;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Logistic regression on Spark, to tell sandals from sneakers. All iterations run in one stage: the
 * tasks sum their gradients among themselves, and only the finished model goes to the driver.
 *
 * <p>{@code examples/logistic-regression [PARTITIONS]}
 */
public final class LogisticRegression {
  private static final int SANDAL = 5;
  private static final int SNEAKER = 7;
  private static final int BIAS = FashionMnist.PIXELS;
  private static final int ITERATIONS = 100;
  private static final double LEARNING_RATE = 0.3;

  private LogisticRegression() {}

  public static void main(String[] arguments) throws IOException {
    if (arguments.length > 0 && !arguments[0].matches("[1-9][0-9]{0,3}")) {
      System.err.println("usage: logistic-regression [PARTITIONS]");
      System.exit(2);
    }
    int partitions = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 2;
    List<FashionMnist.Image> training = shoes(FashionMnist.training());
    SparkConf conf = new SparkConf().setAppName("Logistic regression with ccl");
    conf.setIfMissing("spark.master", "local[" + partitions + "]");
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      JavaRDD<FashionMnist.Image> images = spark.parallelize(training, partitions);
      double[] model = CclSpark.run(images, LogisticRegression::fit).getFirst();
      report(model, shoes(FashionMnist.test()));
    }
  }

  /** Runs in each task, and gives each the same model. */
  private static double[] fit(Communicator world, Iterator<FashionMnist.Image> partition) {
    List<FashionMnist.Image> images = new ArrayList<>();
    partition.forEachRemaining(images::add);
    int total = world.allReduce(images.size(), ReduceOp.SUM);
    double[] model = new double[BIAS + 1];
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
      double[] gradient = new double[model.length];
      for (FashionMnist.Image image : images) {
        double error = chanceOfSandal(model, image) - (image.label() == SANDAL ? 1 : 0);
        for (int i = 0; i < FashionMnist.PIXELS; i++) {
          gradient[i] += error * image.pixel(i);
        }
        gradient[BIAS] += error;
      }
      world.allReduce(gradient, ReduceOp.SUM);
      for (int i = 0; i < model.length; i++) {
        model[i] -= LEARNING_RATE * gradient[i] / total;
      }
    }
    return model;
  }

  private static double chanceOfSandal(double[] model, FashionMnist.Image image) {
    double score = model[BIAS];
    for (int i = 0; i < FashionMnist.PIXELS; i++) {
      score += model[i] * image.pixel(i);
    }
    return 1 / (1 + Math.exp(-score));
  }

  private static void report(double[] model, List<FashionMnist.Image> images) {
    double loss = 0;
    double right = 0;
    for (FashionMnist.Image image : images) {
      double ofSandal = chanceOfSandal(model, image);
      double ofLabel = image.label() == SANDAL ? ofSandal : 1 - ofSandal;
      loss -= Math.log(ofLabel);
      right += ofLabel > 0.5 ? 1 : 0;
    }
    System.out.printf(
        Locale.ROOT,
        "result: test loss %.8f, accuracy %.4f%n",
        loss / images.size(),
        right / images.size());
  }

  private static List<FashionMnist.Image> shoes(List<FashionMnist.Image> images) {
    return images.stream().filter(i -> i.label() == SANDAL || i.label() == SNEAKER).toList();
  }
}
