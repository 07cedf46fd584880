package io.ccl.tests.conformance;

import io.ccl.CclException;
import io.ccl.spi.DeviceMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A simulated GPU. The runtime cannot address its memory, and its work is deferred until the
 * calling thread synchronizes.
 */
final class FakeGpu {
  private static final long CAPACITY = 1L << 30;

  private final Map<DeviceMemory, MemorySegment> live = new ConcurrentHashMap<>();
  private final Map<Thread, Queue<Runnable>> deferred = new ConcurrentHashMap<>();

  private record Handle(Object identity, long byteSize) implements DeviceMemory {}

  DeviceMemory allocate(long bytes) {
    if (bytes > CAPACITY) {
      throw new CclException("the GPU has no room for " + bytes + " bytes");
    }
    DeviceMemory handle = new Handle(new Object(), bytes);
    live.put(handle, MemorySegment.ofArray(new byte[(int) bytes]));
    return handle;
  }

  void free(DeviceMemory memory) {
    if (live.remove(memory) == null) {
      throw new IllegalStateException("freed twice, or never allocated here");
    }
  }

  boolean owns(DeviceMemory memory) {
    return live.containsKey(memory);
  }

  MemorySegment hostView(DeviceMemory memory, long offset, long bytes) {
    MemorySegment segment = live.get(memory);
    if (segment == null) {
      throw new IllegalArgumentException("not live memory of this GPU: " + memory);
    }
    return segment.asSlice(offset, bytes);
  }

  void defer(Runnable work) {
    deferred.computeIfAbsent(Thread.currentThread(), _ -> new ArrayDeque<>()).add(work);
  }

  void synchronize() {
    Queue<Runnable> queue = deferred.remove(Thread.currentThread());
    if (queue != null) {
      queue.forEach(Runnable::run);
    }
  }

  boolean isIdle() {
    return !deferred.containsKey(Thread.currentThread());
  }

  void close() {
    int leaked = live.size();
    live.clear();
    if (leaked > 0) {
      throw new IllegalStateException(leaked + " allocations were never freed");
    }
  }
}
