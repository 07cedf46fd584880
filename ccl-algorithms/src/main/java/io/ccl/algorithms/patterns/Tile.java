package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Area;

/**
 * The same range of elements within every block. Offsets are those of the first tile, because the
 * executor advances them. A block that ends before the tile gives an empty range.
 */
public final class Tile {
  private final BlockLayout inputs;
  private final BlockLayout outputs;
  private final int rank;
  private final long start;
  private final long length;

  /** Takes the layouts that the input and the output would have with a block for each rank. */
  public Tile(BlockLayout inputs, BlockLayout outputs, int rank, long start, long length) {
    this.inputs = inputs;
    this.outputs = outputs;
    this.rank = rank;
    this.start = start;
    this.length = length;
  }

  /** Returns the elements in the longest block. */
  long longest() {
    return length;
  }

  /** Returns an input that is a single block. */
  Range input() {
    return new Range(Area.INPUT, 0, count(inputs, rank));
  }

  /** Returns an output that is a single block. */
  Range output() {
    return new Range(Area.OUTPUT, 0, count(outputs, rank));
  }

  /** Returns a rank's block of the input. */
  Range input(int owner) {
    return new Range(Area.INPUT, inputs.offset(owner), count(inputs, owner));
  }

  /** Returns a rank's block of the output. */
  Range output(int owner) {
    return new Range(Area.OUTPUT, outputs.offset(owner), count(outputs, owner));
  }

  /** Returns where each member's block starts, and the last ends, if they are packed end to end. */
  long[] packedStarts(Team team) {
    long[] starts = new long[team.size() + 1];
    for (int i = 0; i < team.size(); i++) {
      starts[i + 1] = starts[i] + count(inputs, team.rank(i));
    }
    return starts;
  }

  private long count(BlockLayout blocks, int owner) {
    return Math.clamp(blocks.count(owner) - start, 0, length);
  }
}
