package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.ElementFormat;

/**
 * Quantizes each run of values by a step of its own: the run's greatest magnitude divided by the
 * greatest level. A value is sent as the nearest level, ties to even, and stands for level x step.
 * The payload has the steps, which are float32 unless the data is float64, and then the levels.
 *
 * @param run the values that share a step
 * @param codeBits the bits of a level
 * @param isFloat whether a level is an E4M3 number, rather than a signed integer
 */
public record BlockScaled(String name, int run, int codeBits, int greatestLevel, boolean isFloat)
    implements Compressor {
  public static final BlockScaled INT8 = new BlockScaled("int8", 256, 8, 127, false);
  public static final BlockScaled INT4 = new BlockScaled("int4", 128, 4, 7, false);
  public static final BlockScaled FLOAT8 = new BlockScaled("float8", 256, 8, 448, true);

  /** Adding this to a double, and subtracting it again, rounds to an integer, ties to even. */
  static final double ROUNDER = 0x1.8p52;

  @Override
  public Codec newCodec(DataType<?> type) {
    return switch (ElementFormat.of(type).accumulator()) {
      case FLOAT32 -> new ScaledFloats(this);
      case FLOAT64 -> new ScaledDoubles(this);
      default -> throw ElementFormat.of(type).unsupported("compression");
    };
  }

  @Override
  public String toString() {
    return name;
  }

  /** Returns a run's step, which is so small that no code overflows the format. */
  public double step(double greatestMagnitude, ElementFormat format) {
    return Math.min(greatestMagnitude / greatestLevel, maxStep(format));
  }

  /** Returns a step of a peer's payload, if it is valid. */
  double checkStep(double step, ElementFormat format) {
    if (isStep(step, format)) {
      return step;
    }
    throw new IllegalArgumentException("the payload holds a step of " + step);
  }

  public boolean isStep(double step, ElementFormat format) {
    return step >= 0 && step <= maxStep(format);
  }

  private double maxStep(ElementFormat format) {
    return format.maxFinite() / (2 * Integer.highestOneBit(greatestLevel));
  }
}
