package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.ReduceOp;

/** Every rank's input as a pure function, so that any rank can work out any result. */
public record Data(DataType<?> type, ReduceOp op, Values values, int ranks, long seed) {
  private static final int ALL_RANKS = -1;
  private static final double[] POWERS_OF_TWO = {1, -1, 2, 0.5, -2, -0.5};

  /** Returns the bits of a rank's element. */
  public long at(int rank, long index) {
    long random = random(rank, index);
    boolean floats = type.isFloatingPoint();
    return switch (values) {
      case PLAIN -> floats ? bitsOf(1 + below(10, random)) : 1 + below(10, random);
      case EXACT -> floats ? exact(rank, random) : integer(random);
      case SPECIAL -> floats ? specialFloat(rank, index, random) : specialInteger(random);
      case ROUGH -> floats ? rough(random) : integer(random);
      case RAW -> ElementBits.truncate(type, random);
    };
  }

  /** Returns the reduction of one element over ranks 0 to {@code operands - 1}. */
  public long fold(int operands, long index) {
    return Oracle.fold(type, op, rank -> at(rank, index), operands, operands);
  }

  private long integer(long random) {
    // Products of even numbers soon wrap to zero, which would hide a missing rank.
    return ElementBits.truncate(type, op == ReduceOp.PRODUCT ? random | 1 : random);
  }

  private long specialInteger(long random) {
    long top = ElementBits.topBit(type);
    return switch (below(8, random)) {
      case 0 -> top;
      case 1 -> top - 1;
      case 2 -> ElementBits.truncate(type, -1);
      case 3 -> 1;
      default -> integer(random);
    };
  }

  private long exact(int rank, long random) {
    if (op == ReduceOp.PRODUCT) {
      // 3^12 still fits a float's significand.
      boolean triple = rank < 12 && (random & 1) == 0;
      return bitsOf(POWERS_OF_TWO[below(POWERS_OF_TWO.length, random)] * (triple ? 1.5 : 1));
    }
    // Each value uses all of a 16-bit type's significand, so sums are exact only in 32 bits.
    int limit = 1 << Math.min(ElementBits.precision(type), 16);
    return bitsOf((below(2 * limit, random) - limit) / 4.0);
  }

  private long specialFloat(int rank, long index, long random) {
    long shared = random(ALL_RANKS, index);
    boolean chosen = rank == Math.floorMod(shared, ranks);
    boolean halfSum = type.byteSize() == 2 && op.combiner() == ReduceOp.SUM;
    double sign = (random & 1) == 0 ? 1 : -1;
    return switch (below(8, shared)) {
      case 0 -> bitsOf(sign * 0.0);
      case 1 -> chosen ? bitsOf(Double.NaN) : exact(rank, random);
      case 2 -> chosen || (random & 6) == 0 ? bitsOf(sign / 0.0) : exact(rank, random);
      // Partial sums that 16 bits would round away, or could not hold.
      case 3 ->
          halfSum ? bitsOf(chosen ? 2 << ElementBits.precision(type) : 1) : exact(rank, random);
      case 4 -> halfSum ? bitsOf(50_000) : exact(rank, random);
      default -> exact(rank, random);
    };
  }

  private long rough(long random) {
    double significand = 1 + (random >>> 12) * 0x1p-52;
    int exponent = op == ReduceOp.PRODUCT ? (int) (random & 1) - 1 : (int) (random & 15) - 8;
    return bitsOf(Math.scalb((random & 16) == 0 ? significand : -significand, exponent));
  }

  private long bitsOf(double value) {
    return ElementBits.fromDouble(type, value);
  }

  private static int below(int bound, long random) {
    return (int) (((random >>> 32) * bound) >>> 32);
  }

  private long random(int rank, long index) {
    long mixed = ((seed * 1_000_003 + rank) * 0x1_0000_0061L + index) * 0x9e3779b97f4a7c15L;
    mixed = (mixed ^ (mixed >>> 31)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 29)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 32);
  }
}
