package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Borrower;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Mappings of another process's {@link SharedHeap}, made as its buffers are first lent. */
final class PeerHeap implements Borrower {
  private record Mapping(long ticket, Arena arena, HostMemory memory) {}

  private final long pid;
  private final long heapId;
  // By descriptor. The owner reuses those, so a new buffer displaces the mapping of a freed one.
  private @Nullable Mapping[] mappings = new Mapping[0];

  PeerHeap(long pid, long heapId) {
    this.pid = pid;
    this.heapId = heapId;
  }

  long pid() {
    return pid;
  }

  @Override
  public HostMemory borrow(long ticket) throws IOException {
    int descriptor = SharedHeap.descriptor(ticket);
    Mapping known = descriptor < mappings.length ? mappings[descriptor] : null;
    return known != null && known.ticket == ticket ? known.memory : map(ticket, descriptor);
  }

  @SuppressWarnings("MustBeClosedChecker") // unmap closes the arena.
  private HostMemory map(long ticket, int descriptor) throws IOException {
    if (descriptor >= mappings.length) {
      mappings = Arrays.copyOf(mappings, descriptor + 64);
    }
    unmap(descriptor);
    try (FileChannel file =
        SharedFile.open(
            pid,
            descriptor,
            SharedHeap.name(heapId, SharedHeap.serial(ticket)),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE)) {
      Arena arena = Arena.ofShared();
      HostMemory memory =
          HostMemory.of(file.map(FileChannel.MapMode.READ_WRITE, 0, file.size(), arena));
      mappings[descriptor] = new Mapping(ticket, arena, memory);
      return memory;
    }
  }

  private void unmap(int descriptor) {
    Mapping old = mappings[descriptor];
    if (old != null) {
      mappings[descriptor] = null;
      old.arena.close();
    }
  }

  void close() {
    for (int descriptor = 0; descriptor < mappings.length; descriptor++) {
      unmap(descriptor);
    }
  }
}
