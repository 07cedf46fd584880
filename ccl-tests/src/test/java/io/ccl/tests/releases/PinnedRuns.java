package io.ccl.tests.releases;

import static io.ccl.DataType.BFLOAT16;
import static io.ccl.DataType.FLOAT16;
import static io.ccl.DataType.FLOAT32;
import static io.ccl.DataType.FLOAT64;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * Runs whose results are documented bit for bit. Run with a release's jars, this class writes that
 * release's test data, so it uses only the API of 1.0.0, and no run that is here may change.
 */
final class PinnedRuns {
  static final Map<String, Compressor> COMPRESSORS =
      Map.of(
          "none", Compressor.none(),
          "top-k", Compressor.topK(0.1),
          "random-k", Compressor.randomK(0.1, 42),
          "float16", Compressor.float16(),
          "bfloat16", Compressor.bfloat16(),
          "int8", Compressor.int8());

  private static final List<DataType<?>> TYPES = List.of(FLOAT16, BFLOAT16, FLOAT32, FLOAT64);
  private static final int RANKS = 3;

  /** More than one of int8's runs, and more than two of a codec's blocks. */
  private static final int SHORT = 260;

  private static final int LONG = 140_000;

  private PinnedRuns() {}

  /** Writes the test data into the directory that is its argument. */
  static void main(String[] args) throws IOException {
    Path directory = Files.createDirectories(Path.of(args[0]));
    Map<String, String> digests = new TreeMap<>(reproducible());
    for (String name : COMPRESSORS.keySet()) {
      byte[] residuals = save(name);
      Files.write(directory.resolve(name + ".residuals"), residuals);
      digests.put(name + "/resumed", resume(name, residuals));
      digests.put(name + "/long", compressLongBuffers(name));
    }
    Files.write(
        directory.resolve("digests.properties"),
        digests.entrySet().stream().map(Object::toString).toList());
  }

  /** Trains for two steps, and returns all residuals: by rank, and then in the order of use. */
  static byte[] save(String compressor) {
    return run(
        RANKS,
        options(),
        (world, out) ->
            forEachResidual(
                world,
                compressor,
                (residual, step) -> {
                  step.run(0);
                  step.run(1);
                  out.writeBytes(read(residual));
                }));
  }

  /** Trains on from saved residuals, and returns a digest of the results and new residuals. */
  static String resume(String compressor, byte[] saved) {
    return digest(
        run(
            RANKS,
            options(),
            (world, out) -> {
              ByteBuffer own = ByteBuffer.wrap(saved).position(saved.length / RANKS * world.rank());
              forEachResidual(
                  world,
                  compressor,
                  (residual, step) -> {
                    byte[] bytes = new byte[byteSize(residual)];
                    own.get(bytes);
                    residual.write(MemorySegment.ofArray(bytes));
                    out.writeBytes(step.run(2));
                    out.writeBytes(step.run(3));
                    out.writeBytes(read(residual));
                  });
            }));
  }

  /** Returns a digest of two steps on buffers of several blocks. */
  static String compressLongBuffers(String compressor) {
    return digest(
        run(
            RANKS,
            options(),
            (world, out) -> {
              try (DeviceBuffer<Float> residual = world.allocate(FLOAT32, LONG)) {
                out.writeBytes(compress(world, compressor, residual, 0));
                out.writeBytes(compress(world, compressor, residual, 1));
                out.writeBytes(read(residual));
              }
            }));
  }

  /** Returns a digest of reproducible mode's reductions for each floating-point type. */
  static Map<String, String> reproducible() {
    Map<String, String> digests = new TreeMap<>();
    for (DataType<?> type : TYPES) {
      digests.put(
          "reproducible/" + type,
          digest(
              run(
                  5,
                  options().setting("reproducible", "true"),
                  (world, out) -> {
                    reduce(world, type, 35, out);
                    reduce(world, type, 20_000, out);
                  })));
    }
    return digests;
  }

  /** One step of training, which returns the bytes of its result. */
  private interface Step {
    byte[] run(int number);
  }

  /**
   * Offers a residual of each type for a plain call, and then one for a {@link GradientReducer}.
   */
  private static void forEachResidual(
      Communicator world, String compressor, BiConsumer<DeviceBuffer<?>, Step> body) {
    for (DataType<?> type : TYPES) {
      try (DeviceBuffer<?> residual = world.allocate(type, SHORT)) {
        body.accept(residual, number -> compress(world, compressor, residual, number));
      }
    }
    try (DeviceBuffer<Float> residual = world.allocate(FLOAT32, 60)) {
      body.accept(residual, number -> reduceGradients(world, compressor, residual, number));
    }
  }

  private static <T> byte[] compress(
      Communicator world, String compressor, DeviceBuffer<T> residual, int step) {
    DeviceBuffer<T> data = input(world, residual.type(), (int) residual.count(), step);
    ReduceOp op = step % 2 == 0 ? ReduceOp.SUM : ReduceOp.AVG;
    world.allReduceCompressed(data, op, COMPRESSORS.get(compressor), residual);
    return read(data);
  }

  private static byte[] reduceGradients(
      Communicator world, String compressor, DeviceBuffer<Float> residual, int step) {
    DeviceBuffer<Float> all = input(world, FLOAT32, 60, step);
    List<DeviceBuffer<Float>> gradients =
        List.of(all.slice(0, 35), all.slice(35, 10), all.slice(45, 15));
    try (GradientReducer reducer =
        GradientReducer.builder(world, gradients)
            .op(ReduceOp.AVG)
            .bucketBytes(25 * Float.BYTES)
            .compression(COMPRESSORS.get(compressor), residual)
            .build()) {
      for (int i = 0; i < gradients.size(); i++) {
        reducer.markReady(i);
      }
      reducer.finish();
    }
    return read(all);
  }

  private static <T> void reduce(
      Communicator world, DataType<T> type, int count, ByteArrayOutputStream out) {
    List<ReduceOp> scannable = List.of(ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX);
    List<ReduceOp> ops = new ArrayList<>(scannable);
    ops.addAll(List.of(ReduceOp.AVG, ReduceOp.scaledSum(0.3)));
    DeviceBuffer<T> in = input(world, type, count, 0);
    try (DeviceBuffer<T> result = world.allocate(type, count)) {
      for (ReduceOp op : ops) {
        world.allReduce(in, result, op);
        out.writeBytes(read(result));
        world.reduceScatter(in, result.slice(0, count / world.size()), op);
        out.writeBytes(read(result));
        if (scannable.contains(op)) {
          result.write(in.asSegment());
          world.scan(result, op);
          out.writeBytes(read(result));
          result.write(in.asSegment());
          world.exclusiveScan(result, op);
          out.writeBytes(read(result));
        }
        world.reduce(in, result, op, 1);
        out.writeBytes(read(result));
      }
    }
  }

  /** Returns values of many magnitudes, with zeros, ties, a NaN and an infinity. */
  private static <T> DeviceBuffer<T> input(
      Communicator world, DataType<T> type, int count, int step) {
    Random random = new Random(1000L * step + world.rank()); // Its sequence is specified.
    ByteBuffer bytes = ByteBuffer.allocate(count * type.byteSize()).order(ByteOrder.nativeOrder());
    for (int i = 0; i < count; i++) {
      double value =
          switch (random.nextInt(16)) {
            case 0 -> 0;
            case 1 -> -0.0;
            case 2, 3 -> random.nextBoolean() ? 32 : -32;
            default -> Math.scalb(random.nextDouble() - 0.5, random.nextInt(20) - 13);
          };
      if (i == 7 + step && world.rank() == 1) {
        value = step % 2 == 0 ? Double.NaN : Double.NEGATIVE_INFINITY;
      }
      switch (type.name()) {
        case "float16" -> bytes.putShort(Float.floatToFloat16((float) value));
        case "bfloat16" -> bytes.putShort((short) (Float.floatToIntBits((float) value) >> 16));
        case "float32" -> bytes.putFloat((float) value);
        default -> bytes.putDouble(value);
      }
    }
    return DeviceBuffer.wrap(type, MemorySegment.ofArray(bytes.array()));
  }

  private static CclOptions.Builder options() {
    return CclOptions.builder().backend("cpu").timeout(Duration.ofMinutes(1));
  }

  /** Returns what the ranks wrote, in rank order. */
  private static byte[] run(
      int ranks, CclOptions.Builder options, BiConsumer<Communicator, ByteArrayOutputStream> body) {
    byte[][] written = new byte[ranks][];
    Ccl.run(
        ranks,
        options.build(),
        world -> {
          ByteArrayOutputStream out = new ByteArrayOutputStream();
          body.accept(world, out);
          written[world.rank()] = out.toByteArray();
        });
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    List.of(written).forEach(all::writeBytes);
    return all.toByteArray();
  }

  private static int byteSize(DeviceBuffer<?> buffer) {
    return (int) buffer.count() * buffer.type().byteSize();
  }

  private static byte[] read(DeviceBuffer<?> buffer) {
    byte[] bytes = new byte[byteSize(buffer)];
    buffer.read(MemorySegment.ofArray(bytes));
    return bytes;
  }

  private static String digest(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
