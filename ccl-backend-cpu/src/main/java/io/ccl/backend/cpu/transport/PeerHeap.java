package io.ccl.backend.cpu.transport;

import io.ccl.CclException;
import io.ccl.backend.cpu.ring.Borrower;
import io.ccl.backend.cpu.system.DescriptorRetry;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * This rank's mappings of another process's {@link SharedHeap}. A buffer is mapped when it is first
 * lent.
 */
final class PeerHeap implements Borrower {
  private record Mapping(long ticket, Arena arena, HostMemory memory) {}

  private final long pid;
  private final long heapId;
  private final DescriptorRetry retry;
  // Indexed by the owner's file descriptor. The owner reuses descriptors, so the mapping of a new
  // buffer replaces that of a freed one.
  private @Nullable Mapping[] mappings = new Mapping[0];

  PeerHeap(long pid, long heapId, DescriptorRetry retry) {
    this.retry = retry;
    this.pid = pid;
    this.heapId = heapId;
  }

  long pid() {
    return pid;
  }

  @Override
  public @Nullable HostMemory borrow(long ticket) throws IOException {
    int descriptor = SharedHeap.descriptor(ticket);
    Mapping known = descriptor < mappings.length ? mappings[descriptor] : null;
    return known != null && known.ticket == ticket ? known.memory : map(ticket, descriptor);
  }

  private @Nullable HostMemory map(long ticket, int descriptor) throws IOException {
    if (descriptor >= mappings.length) {
      mappings = Arrays.copyOf(mappings, descriptor + 64);
    }
    unmap(descriptor);
    // A pending interrupt would close the channel, and that would look like a failure of the peer.
    boolean interrupted = Thread.interrupted();
    try (FileChannel file =
        SharedFile.open(
            pid,
            descriptor,
            SharedHeap.name(heapId, SharedHeap.serial(ticket)),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE)) {
      retry.reset();
      Mapping mapping = map(ticket, file);
      mappings[descriptor] = mapping;
      return mapping == null ? null : mapping.memory;
    } catch (IOException e) {
      if (retry.shouldRetry(e)) {
        return null;
      }
      throw e;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Maps the whole file. Returns null if the thread was interrupted. */
  @SuppressWarnings("MustBeClosedChecker") // unmap closes the arena.
  private static @Nullable Mapping map(long ticket, FileChannel file) {
    Arena arena = Arena.ofShared();
    Mapping mapping = null;
    try {
      MemorySegment memory = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size(), arena);
      mapping = new Mapping(ticket, arena, HostMemory.of(memory));
      return mapping;
    } catch (ClosedByInterruptException e) {
      return null;
    } catch (IOException e) {
      throw new CclException(
          "this process cannot map a peer's buffer ("
              + e
              + "): raise ulimit -v or vm.max_map_count, or set CCL_SHM_LEND=false",
          e);
    } finally {
      if (mapping == null) {
        arena.close();
      }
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
