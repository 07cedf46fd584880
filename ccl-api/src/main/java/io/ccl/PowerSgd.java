package io.ccl;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.zip.CRC32C;

/**
 * PowerSGD (Vogels, Karimireddy and Jaggi, 2019) for a {@link GradientReducer}. It sends an n x m
 * gradient as two factors of n x r and m x r values, by ordinary all-reduces, so its traffic does
 * not grow with the ranks. The residual keeps what the factors lose.
 *
 * {@snippet :
 * PowerSgd powerSgd = PowerSgd.builder(shapes).matrixRank(4).build();
 * GradientReducer reducer =
 *     GradientReducer.builder(world, gradients).compression(powerSgd, residual).build();
 * }
 *
 * <p>A gradient's first dimension is n, and the product of the others is m. One that would not
 * shrink to half, such as a bias, is reduced in full. The object holds the step count and each
 * matrix's last factor, which are equal on all ranks. It serves one reducer at a time.
 */
public final class PowerSgd {
  /** "PSGD", as a little-endian int. */
  private static final int MAGIC = 0x44475350;

  private static final int VERSION = 1;
  private static final int HEADER_BYTES = 20;

  private final long[] counts;
  private final int matrixRank;
  private final long plainSteps;
  private final List<LowRankMatrix> matrices = new ArrayList<>();

  // The factors of all matrices, end to end, so that one all-reduce sums each kind.
  private final float[] p;
  private final float[] q;
  private final float[] ownQ;
  private final float[] lastQ;
  private long steps;

  private PowerSgd(Builder plan) {
    this.matrixRank = plan.matrixRank;
    this.plainSteps = plan.plainSteps;
    this.counts = new long[plan.shapes.size()];
    int pLength = 0;
    int qLength = 0;
    for (int index = 0; index < counts.length; index++) {
      long[] shape = plan.shapes.get(index);
      counts[index] = Arrays.stream(shape).reduce(1, Math::multiplyExact);
      long rows = counts[index] == 0 || shape.length == 0 ? 1 : shape[0];
      long columns = counts[index] / rows;
      if ((rows + columns) * matrixRank <= counts[index] / 2) {
        matrices.add(
            new LowRankMatrix(
                index,
                Math.toIntExact(rows),
                Math.toIntExact(columns),
                matrixRank,
                pLength,
                qLength));
        pLength = Math.toIntExact(pLength + rows * matrixRank);
        qLength = Math.toIntExact(qLength + columns * matrixRank);
      }
    }
    this.p = new float[pLength];
    this.q = new float[qLength];
    this.ownQ = new float[qLength];
    this.lastQ = new float[qLength];
    Random random = new Random(0);
    for (int i = 0; i < qLength; i++) {
      q[i] = (float) random.nextGaussian();
    }
    matrices.forEach(matrix -> matrix.keepForNextStep(q, lastQ));
  }

  /**
   * Returns a builder.
   *
   * @param shapes each gradient's dimensions, in the order of the reducer's list
   */
  public static Builder builder(List<long[]> shapes) {
    return new Builder(shapes);
  }

  /** Returns how many steps it has reduced. */
  public synchronized long steps() {
    return steps;
  }

  /**
   * Returns the state, between steps, in a form that every later release can {@link #restore}. It
   * is the same on all ranks. A checkpoint needs each rank's residual too.
   */
  public synchronized byte[] save() {
    ByteBuffer bytes =
        ByteBuffer.allocate(
                HEADER_BYTES + layout().length + Float.BYTES * lastQ.length + Integer.BYTES)
            .order(ByteOrder.LITTLE_ENDIAN);
    bytes.putInt(MAGIC).putInt(VERSION).putLong(steps).putInt(matrices.size()).put(layout());
    for (float value : lastQ) {
      bytes.putFloat(value);
    }
    return bytes.putInt(checksum(bytes.array())).array();
  }

  /**
   * Replaces the state with one that {@link #save} returned. It is enough that one rank does so
   * before the reducer is built: all then take the state with the most steps.
   *
   * @throws IllegalArgumentException if the bytes are damaged, or are of other shapes or another
   *     matrix rank; the state is then unchanged
   */
  public synchronized void restore(byte[] saved) {
    ByteBuffer bytes = ByteBuffer.wrap(saved).order(ByteOrder.LITTLE_ENDIAN);
    if (saved.length < HEADER_BYTES + Integer.BYTES || bytes.getInt() != MAGIC) {
      throw new IllegalArgumentException(
          "these bytes are no PowerSGD state: pass what save returned");
    }
    int version = bytes.getInt();
    if (version != VERSION) {
      throw new IllegalArgumentException(
          "the PowerSGD state has version " + version + ": read it with the release that saved it");
    }
    if (bytes.getInt(saved.length - Integer.BYTES) != checksum(saved)) {
      throw new IllegalArgumentException("the PowerSGD state is damaged or cut short");
    }
    byte[] layout = layout();
    int factors = HEADER_BYTES + layout.length;
    if (saved.length != factors + Float.BYTES * lastQ.length + Integer.BYTES
        || !Arrays.equals(saved, HEADER_BYTES, factors, layout, 0, layout.length)) {
      throw new IllegalArgumentException(
          "the PowerSGD state is of other shapes or another matrix rank: build it as it was saved");
    }
    steps = bytes.getLong();
    bytes.position(factors).asFloatBuffer().get(lastQ);
  }

  /** Throws unless the gradients and the residual are those that the shapes describe. */
  void check(List<? extends DeviceBuffer<?>> gradients, DeviceBuffer<?> residual) {
    if (residual.type() != DataType.FLOAT32) {
      throw new IllegalArgumentException("PowerSGD takes float32, not " + residual.type());
    }
    if (gradients.size() != counts.length) {
      throw new IllegalArgumentException(
          "PowerSGD has %d shapes, but there are %d gradients"
              .formatted(counts.length, gradients.size()));
    }
    for (int index = 0; index < counts.length; index++) {
      if (gradients.get(index).count() != counts[index]) {
        throw new IllegalArgumentException(
            "gradient %d has %d elements, but its shape has %d"
                .formatted(index, gradients.get(index).count(), counts[index]));
      }
    }
  }

  /** Returns the numbers that ranks must agree on. */
  long[] settings() {
    return new long[] {matrixRank, plainSteps, Arrays.hashCode(layout())};
  }

  /** Gives all ranks the state with the most steps, as a newcomer to the job needs. */
  synchronized void synchronize(Communicator ranks) {
    float[] copy = lastQ.clone();
    steps = ranks.synchronizeState(steps, List.of(DeviceBuffer.wrap(copy)));
    System.arraycopy(copy, 0, lastQ, 0, copy.length);
  }

  /** Replaces the gradients by the SUM or AVG of their approximations. */
  synchronized void reduce(
      Communicator ranks,
      List<? extends DeviceBuffer<?>> gradients,
      DeviceBuffer<?> residual,
      ReduceOp op) {
    List<DeviceBuffer<?>> residuals = new ArrayList<>();
    long offset = 0;
    for (long count : counts) {
      residuals.add(residual.slice(offset, count));
      offset += count;
    }
    List<LowRankMatrix> compressed = steps < plainSteps ? List.of() : matrices;
    List<DeviceBuffer<Float>> plain = new ArrayList<>();
    for (int index = 0, next = 0; index < counts.length; index++) {
      if (next < compressed.size() && compressed.get(next).index() == index) {
        next++;
      } else {
        plain.add(floats(gradients.get(index)));
      }
    }
    ranks.allReduceBucketed(plain, op);
    if (!compressed.isEmpty()) {
      for (LowRankMatrix matrix : matrices) {
        matrix.computeP(gradients.get(matrix.index()), residuals.get(matrix.index()), lastQ, p);
      }
      ranks.allReduce(p, ReduceOp.SUM);
      for (LowRankMatrix matrix : matrices) {
        matrix.orthonormalize(p);
        matrix.computeQ(gradients.get(matrix.index()), residuals.get(matrix.index()), p, ownQ);
      }
      ranks.allReduce(DeviceBuffer.wrap(ownQ), DeviceBuffer.wrap(q), ReduceOp.SUM);
      int divisor = op == ReduceOp.AVG ? ranks.size() : 1;
      for (LowRankMatrix matrix : matrices) {
        matrix.expand(
            gradients.get(matrix.index()), residuals.get(matrix.index()), p, ownQ, q, divisor);
        matrix.keepForNextStep(q, lastQ);
      }
    }
    steps++;
  }

  @SuppressWarnings("unchecked") // The reducer's build has checked the type.
  private static DeviceBuffer<Float> floats(DeviceBuffer<?> buffer) {
    return (DeviceBuffer<Float>) buffer;
  }

  private byte[] layout() {
    ByteBuffer bytes =
        ByteBuffer.allocate(4 * Integer.BYTES * matrices.size()).order(ByteOrder.LITTLE_ENDIAN);
    for (LowRankMatrix matrix : matrices) {
      bytes
          .putInt(matrix.index())
          .putInt(matrix.rows())
          .putInt(matrix.columns())
          .putInt(matrixRank);
    }
    return bytes.array();
  }

  /** Covers all but the last four bytes, which hold it. */
  private static int checksum(byte[] state) {
    CRC32C crc = new CRC32C();
    crc.update(state, 0, state.length - Integer.BYTES);
    return (int) crc.getValue();
  }

  /** Collects the settings, which are the same on all ranks. */
  public static final class Builder {
    private final List<long[]> shapes;
    private int matrixRank = 4;
    private long plainSteps;

    private Builder(List<long[]> shapes) {
      this.shapes = Objects.requireNonNull(shapes, "shapes").stream().map(long[]::clone).toList();
      for (long[] shape : this.shapes) {
        if (Arrays.stream(shape).anyMatch(length -> length < 0 || length > Integer.MAX_VALUE)) {
          throw new IllegalArgumentException(
              "a shape is " + Arrays.toString(shape) + ", but dimensions are from 0 to 2^31 - 1");
        }
      }
    }

    /**
     * Sets r, from 1 to 1,024; 4 by default. A higher one loses less, and sends and computes more.
     */
    public Builder matrixRank(int rank) {
      if (rank < 1 || rank > 1024) {
        throw new IllegalArgumentException(
            "matrixRank is " + rank + ", but must be from 1 to 1024");
      }
      this.matrixRank = rank;
      return this;
    }

    /**
     * Sets how many of the first steps are not compressed, since they matter most; 0 by default.
     */
    public Builder plainSteps(long steps) {
      if (steps < 0) {
        throw new IllegalArgumentException("plainSteps is " + steps + ", but must not be negative");
      }
      this.plainSteps = steps;
      return this;
    }

    /** Returns the state before the first step. It needs no peer. */
    public PowerSgd build() {
      return new PowerSgd(this);
    }
  }
}
