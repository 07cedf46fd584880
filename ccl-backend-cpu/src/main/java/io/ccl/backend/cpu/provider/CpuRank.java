package io.ccl.backend.cpu.provider;

import io.ccl.DataType;
import io.ccl.backend.cpu.HostAllocator;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.backend.cpu.transport.MemoryTransports;
import io.ccl.backend.cpu.transport.SharedHeap;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.nio.file.Path;
import java.time.Duration;

/**
 * The CPU backend on one rank. It allocates a buffer in shared memory if peers could use it in
 * place and there is room, and otherwise in private memory.
 */
final class CpuRank implements RankBackend, HostAllocator {
  private final HostAllocator unshared = HostDevices.nativeAllocator();
  private final SharedHeap heap;
  private final boolean mayLend;
  private final HostDevices devices;

  CpuRank(Path directory, boolean mayLend, Duration maxWait) {
    this.heap = new SharedHeap(directory, maxWait);
    this.mayLend = mayLend;
    this.devices = new HostDevices(this);
  }

  @Override
  public <T> RankDevice<T> device(DataType<T> type) {
    return devices.device(type);
  }

  @Override
  public boolean supports(DataType<?> type) {
    return true;
  }

  @Override
  public RankTransport connect(Group group) {
    return MemoryTransports.connect(group, heap, mayLend);
  }

  @Override
  public HostMemory allocate(long bytes) {
    HostMemory shared = heap.tryAllocate(bytes);
    return shared == null ? unshared.allocate(bytes) : shared;
  }

  @Override
  public void free(HostMemory memory) {
    if (!heap.tryFree(memory)) {
      unshared.free(memory);
    }
  }

  @Override
  public void close() {
    // Every file belongs to a transport or a buffer, and those are already closed.
  }
}
