package io.ccl.testkit.harness;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.spi.DeviceBuffers;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import io.ccl.testkit.data.BufferAllocator;
import java.util.ArrayList;
import java.util.List;

/** Allocates directly from a backend's devices, and frees everything on close. Not thread-safe. */
public final class Allocations implements BufferAllocator, AutoCloseable {
  private final RankBackend backend;
  private final List<Runnable> releases = new ArrayList<>();

  public Allocations(RankBackend backend) {
    this.backend = backend;
  }

  @Override
  public <T> DeviceBuffer<T> allocate(DataType<T> type, long count) {
    RankDevice<T> device = backend.device(type);
    return DeviceBuffers.wrap(device, memory(device, count), count);
  }

  public DeviceMemory memory(RankDevice<?> device, long count) {
    DeviceMemory memory = device.allocate(count);
    releases.add(() -> device.free(memory));
    return memory;
  }

  public HostMemory staging(long bytes) {
    RankDevice<?> device = backend.device(DataType.INT8);
    HostMemory memory = device.allocateStaging(bytes);
    releases.add(() -> device.freeStaging(memory));
    return memory;
  }

  /** Returns the backend's own kind of host memory, which its transport may treat specially. */
  public HostMemory host(long bytes) {
    RankDevice<?> device = backend.device(DataType.INT8);
    return device.isHost() ? (HostMemory) memory(device, bytes) : staging(bytes);
  }

  @Override
  public void close() {
    List<Runnable> pending = List.copyOf(releases);
    releases.clear();
    pending.forEach(Runnable::run);
  }
}
