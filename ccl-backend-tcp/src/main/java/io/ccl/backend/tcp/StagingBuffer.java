package io.ccl.backend.tcp;

import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A native buffer for socket I/O, as a HostMemory, a segment and a ByteBuffer. */
record StagingBuffer(HostMemory memory, MemorySegment segment, ByteBuffer buffer) {
  static StagingBuffer allocate(Arena arena, int bytes) {
    MemorySegment segment = arena.allocate(bytes, 64);
    return new StagingBuffer(HostMemory.of(segment), segment, segment.asByteBuffer().limit(0));
  }

  int capacity() {
    return buffer.capacity();
  }
}
