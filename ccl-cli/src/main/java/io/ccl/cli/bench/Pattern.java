package io.ccl.cli.bench;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntToLongFunction;

/**
 * Data of any length that repeats with a prime period, so that buffers are written and compared at
 * the speed of a copy, and a block in the wrong place still shows.
 */
final class Pattern {
  static final int PERIOD = 1021;
  private static final int CHUNK = 8 * PERIOD;

  private final DataType<?> type;
  private final int width;
  private final MemorySegment data;

  Pattern(DataType<?> type, IntToLongFunction bitsAtPhase) {
    this.type = type;
    this.width = type.byteSize();
    this.data = Arena.ofAuto().allocate((long) (CHUNK + PERIOD) * width, Long.BYTES);
    for (int phase = 0; phase < PERIOD; phase++) {
      BenchElements.set(data, width, phase, bitsAtPhase.applyAsLong(phase));
    }
    long periodBytes = (long) PERIOD * width;
    for (long at = periodBytes; at < data.byteSize(); at += periodBytes) {
      MemorySegment.copy(data, 0, data, at, periodBytes);
    }
  }

  void fill(DeviceBuffer<?> buffer) {
    for (long at = 0; at < buffer.count(); at += CHUNK) {
      buffer.write(at, data.asSlice(0, Math.min(CHUNK, buffer.count() - at) * width));
    }
  }

  /** Fills host memory without allocating. */
  void fill(MemorySegment segment) {
    long chunkBytes = (long) CHUNK * width;
    for (long at = 0; at < segment.byteSize(); at += chunkBytes) {
      MemorySegment.copy(data, 0, segment, at, Math.min(chunkBytes, segment.byteSize() - at));
    }
  }

  /**
   * Counts the elements that are not this pattern from index {@code first} on. A floating-point
   * element may be off by the tolerance.
   */
  long countWrong(DeviceBuffer<?> buffer, long first, double tolerance) {
    long wrong = 0;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment scratch = arena.allocate((long) CHUNK * width, Long.BYTES);
      for (long at = 0; at < buffer.count(); at += CHUNK) {
        long count = Math.min(CHUNK, buffer.count() - at);
        MemorySegment actual = scratch.asSlice(0, count * width);
        MemorySegment expected = data.asSlice(first % PERIOD * width, count * width);
        buffer.read(at, actual);
        if (actual.mismatch(expected) >= 0) {
          for (long i = 0; i < count; i++) {
            long got = BenchElements.get(actual, width, i);
            wrong += isNear(got, BenchElements.get(expected, width, i), tolerance) ? 0 : 1;
          }
        }
      }
    }
    return wrong;
  }

  private boolean isNear(long got, long expected, double tolerance) {
    return got == expected
        || (tolerance > 0
            && Math.abs(BenchElements.decode(type, got) - BenchElements.decode(type, expected))
                <= tolerance);
  }
}
