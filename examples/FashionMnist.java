import java.io.DataInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;

/**
 * Reads Fashion-MNIST: grey images of clothes in ten classes, by Han Xiao, Kashif Rasul and Roland
 * Vollgraf of Zalando Research (https://github.com/zalandoresearch/fashion-mnist, MIT licence).
 */
final class FashionMnist {
  static final int PIXELS = 28 * 28;
  static final int CLASSES = 10;

  private static final String DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist";

  @SuppressWarnings("ArrayRecordComponent") // Images are never compared or changed.
  record Image(byte[] pixels, int label) implements Serializable {
    /** Returns a pixel's brightness, from 0 to 1. */
    float pixel(int index) {
      return Byte.toUnsignedInt(pixels[index]) * (1f / 255);
    }
  }

  private FashionMnist() {}

  /** Returns 60,000 images, in random order. */
  static List<Image> training() throws IOException {
    return read("train");
  }

  /** Returns 10,000 other images. */
  static List<Image> test() throws IOException {
    return read("t10k");
  }

  private static List<Image> read(String set) throws IOException {
    try (DataInputStream images = open(set + "-images-idx3-ubyte.gz");
        DataInputStream labels = open(set + "-labels-idx1-ubyte.gz")) {
      images.skipNBytes(16); // The headers.
      labels.skipNBytes(8);
      List<Image> all = new ArrayList<>();
      for (byte label : labels.readAllBytes()) {
        byte[] pixels = new byte[PIXELS];
        images.readFully(pixels);
        all.add(new Image(pixels, label));
      }
      return all;
    }
  }

  private static DataInputStream open(String name) throws IOException {
    Path file = Path.of(System.getenv().getOrDefault("FASHION_MNIST", DEBIAN_FOLDER), name);
    if (!Files.exists(file)) {
      System.err.println(
          file
              + " is missing: run 'apt install dataset-fashion-mnist', or set FASHION_MNIST to a"
              + " folder with the data set's four .gz files");
      System.exit(2);
    }
    return new DataInputStream(new GZIPInputStream(Files.newInputStream(file), 1 << 16));
  }
}
