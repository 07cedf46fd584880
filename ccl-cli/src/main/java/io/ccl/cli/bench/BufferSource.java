package io.ccl.cli.bench;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.Text;
import io.ccl.cli.support.UsageException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/** Where buffers come from. */
enum BufferSource {
  ALLOCATED,
  NATIVE,
  ARRAY;

  private static final int PAGE_BYTES = 4096;

  static BufferSource named(String name) {
    return Choices.named("kind of memory", name, List.of(values()), Map.of());
  }

  <T> DeviceBuffer<T> make(Communicator world, Arena arena, DataType<T> type, long count) {
    try {
      return switch (this) {
        case ALLOCATED -> world.allocate(type, count);
        case NATIVE -> DeviceBuffer.wrap(type, arena.allocate(count * type.byteSize(), PAGE_BYTES));
        case ARRAY -> DeviceBuffer.wrap(type, array(type, count));
      };
    } catch (OutOfMemoryError e) {
      throw new UsageException(
          "there is no room for a buffer of "
              + Text.bytes(count * type.byteSize())
              + "; lower -e"
              + (this == ARRAY ? ", or raise -J-Xmx" : ""));
    }
  }

  private static MemorySegment array(DataType<?> type, long count) {
    UsageException.unless(
        count < Integer.MAX_VALUE - 8,
        "no array holds " + count + " elements; use --memory native");
    int length = (int) count;
    return switch (type.carrier().getName()) {
      case "byte" -> MemorySegment.ofArray(new byte[length]);
      case "short" -> MemorySegment.ofArray(new short[length]);
      case "int" -> MemorySegment.ofArray(new int[length]);
      case "long" -> MemorySegment.ofArray(new long[length]);
      case "float" -> MemorySegment.ofArray(new float[length]);
      default -> MemorySegment.ofArray(new double[length]);
    };
  }
}
