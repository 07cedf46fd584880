package io.ccl.benchmarks;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl.DataType;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The kinds of memory that an operand can lie in. */
public enum SegmentSource {
  NATIVE,
  MAPPED,
  /** An array of the type's carrier. */
  ARRAY,
  /** A {@code byte[]}, whatever the type. */
  BYTES;

  HostMemory allocate(DataType<?> type, int bytes) throws IOException {
    return HostMemory.of(
        switch (this) {
          case NATIVE -> Arena.ofAuto().allocate(bytes, 64);
          case MAPPED -> mapping(bytes);
          case ARRAY -> array(type.carrier(), bytes / type.byteSize());
          case BYTES -> array(byte.class, bytes);
        });
  }

  private static MemorySegment mapping(int bytes) throws IOException {
    Path file = Files.createTempFile("ccl-kernels", null);
    try (FileChannel channel = FileChannel.open(file, READ, WRITE, DELETE_ON_CLOSE)) {
      return channel.map(FileChannel.MapMode.READ_WRITE, 0, bytes, Arena.ofAuto());
    }
  }

  private static MemorySegment array(Class<?> element, int length) {
    return switch (element.getName()) {
      case "byte" -> MemorySegment.ofArray(new byte[length]);
      case "short" -> MemorySegment.ofArray(new short[length]);
      case "int" -> MemorySegment.ofArray(new int[length]);
      case "long" -> MemorySegment.ofArray(new long[length]);
      case "float" -> MemorySegment.ofArray(new float[length]);
      default -> MemorySegment.ofArray(new double[length]);
    };
  }
}
