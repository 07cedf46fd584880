package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;

/**
 * Checks one call against plain sequential arithmetic that shares no code with ccl. Inputs differ
 * by rank and index, and floating-point ones are small whole numbers, so that every order of
 * folding gives the same result.
 */
final class BenchOracle {
  private static final int LARGEST = 15;

  private final BenchCase<?> call;
  private final DataType<?> type;
  private final ReduceOp op;
  private final int rank;
  private final int ranks;

  BenchOracle(BenchCase<?> call) {
    this.call = call;
    this.type = call.in.type();
    this.op = call.op;
    this.rank = call.world.rank();
    this.ranks = call.world.size();
  }

  /** Makes the call on fresh inputs, and returns how many of this rank's outputs are wrong. */
  long check() {
    prepare();
    call.call();
    return countWrong();
  }

  void prepare() {
    new Pattern(type, _ -> 0x7b7b_7b7b_7b7b_7b7bL).fill(call.out);
    if (call.operation.hasInput(rank, call.root)) {
      input(rank).fill(call.in);
    }
  }

  long countWrong() {
    if (!call.operation.hasOutput(rank, call.root)) {
      return 0;
    }
    long mine = rank * call.count;
    // Some libraries divide each input before they sum, which rounds differently.
    boolean inexact = type.isFloatingPoint() && op.equals(ReduceOp.AVG);
    double tolerance = inexact ? LARGEST * (type.byteSize() == 2 ? 0x1p-7 : 0x1p-21) : 0;
    return switch (call.operation) {
      case ALL_REDUCE, REDUCE -> fold(ranks).countWrong(call.out, 0, tolerance);
      case REDUCE_SCATTER -> fold(ranks).countWrong(call.out, mine, tolerance);
      case SCAN -> fold(rank + 1).countWrong(call.out, 0, 0);
      case EXCLUSIVE_SCAN -> fold(rank).countWrong(call.out, 0, 0);
      case BROADCAST -> input(call.root).countWrong(call.out, 0, 0);
      case SCATTER -> input(call.root).countWrong(call.out, mine, 0);
      case SEND_RECEIVE -> input(Math.floorMod(rank - 1, ranks)).countWrong(call.out, 0, 0);
      case ALL_GATHER, GATHER -> countWrongBlocks(0);
      case ALL_TO_ALL -> countWrongBlocks(mine);
      case BARRIER -> 0;
    };
  }

  private long countWrongBlocks(long first) {
    long wrong = 0;
    for (int source = 0; source < ranks; source++) {
      DeviceBuffer<?> block = call.out.slice(source * call.count, call.count);
      wrong += input(source).countWrong(block, first, 0);
    }
    return wrong;
  }

  private Pattern input(int source) {
    return new Pattern(
        type,
        phase ->
            type.isFloatingPoint()
                ? BenchElements.encode(type, real(source, phase))
                : integer(source, phase));
  }

  /** Returns the reduction over the first ranks. */
  private Pattern fold(int sources) {
    return new Pattern(
        type,
        phase ->
            type.isFloatingPoint()
                ? BenchElements.encode(type, foldReals(sources, phase))
                : foldIntegers(sources, phase));
  }

  private double foldReals(int sources, int phase) {
    double result =
        switch (op.name()) {
          case "PRODUCT" -> 1;
          case "MIN" -> Double.POSITIVE_INFINITY;
          case "MAX" -> Double.NEGATIVE_INFINITY;
          default -> 0;
        };
    for (int source = 0; source < sources; source++) {
      double value = real(source, phase);
      result =
          switch (op.name()) {
            case "PRODUCT" -> result * value;
            case "MIN" -> Math.min(result, value);
            case "MAX" -> Math.max(result, value);
            default -> result + value;
          };
    }
    return op.equals(ReduceOp.AVG) ? result / ranks : result;
  }

  private long foldIntegers(int sources, int phase) {
    long topBit = 1L << (Byte.SIZE * type.byteSize() - 1);
    long least = BenchElements.wrap(type, type.isUnsigned() ? 0 : topBit);
    long result =
        switch (op.name()) {
          case "PRODUCT" -> 1;
          case "MIN" -> BenchElements.wrap(type, ~least);
          case "MAX" -> least;
          case "AND" -> -1;
          default -> 0;
        };
    for (int source = 0; source < sources; source++) {
      long value = integer(source, phase);
      boolean less = type.isUnsigned() ? Long.compareUnsigned(value, result) < 0 : value < result;
      result =
          switch (op.name()) {
            case "PRODUCT" -> result * value;
            case "MIN" -> less ? value : result;
            case "MAX" -> less ? result : value;
            case "AND" -> result & value;
            case "OR" -> result | value;
            case "XOR" -> result ^ value;
            default -> result + value;
          };
    }
    result = BenchElements.wrap(type, result);
    if (op.equals(ReduceOp.AVG)) {
      return type.isUnsigned() ? Long.divideUnsigned(result, ranks) : result / ranks;
    }
    return result;
  }

  private double real(int source, int phase) {
    long hash = hash(source, phase);
    boolean unit = op.equals(ReduceOp.PRODUCT) && phase % ranks != source;
    long magnitude = unit ? 1 : 1 + Math.floorMod(hash, LARGEST);
    return (double) (hash < 0 ? -magnitude : magnitude);
  }

  private long integer(int source, int phase) {
    // Even factors would soon make every product zero.
    return BenchElements.wrap(type, hash(source, phase) | (op.equals(ReduceOp.PRODUCT) ? 1 : 0));
  }

  private static long hash(int source, int phase) {
    long mixed = ((long) source * Pattern.PERIOD + phase + 1) * 0x9e37_79b9_7f4a_7c15L;
    mixed = (mixed ^ (mixed >>> 31)) * 0xbf58_476d_1ce4_e5b9L;
    return mixed ^ (mixed >>> 29);
  }
}
