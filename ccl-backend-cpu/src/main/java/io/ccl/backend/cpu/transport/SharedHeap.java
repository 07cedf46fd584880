package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Link;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One rank's buffers that other processes can read in place: an unlinked file each. Thread-safe.
 */
public final class SharedHeap {
  // Each holds a file descriptor.
  private static final int MAX_REGIONS = 1024;
  private static final long MOST_BYTES_KEPT_FOR_LINKS = 256 << 20;

  /** One buffer's file. */
  final class Region {
    final FileChannel file;
    final Arena arena = Arena.ofShared();
    int descriptor = -1;
    long ticket;
    volatile boolean maybeBorrowed;

    Region(FileChannel file) {
      this.file = file;
    }

    synchronized void unmap() {
      if (arena.scope().isAlive()) {
        arena.close();
      }
    }

    SharedHeap heap() {
      return SharedHeap.this;
    }
  }

  private final Path directory;
  private final long id = ThreadLocalRandom.current().nextLong() ^ System.nanoTime();
  private final AtomicInteger serials = new AtomicInteger();
  private final Set<Integer> descriptors = ConcurrentHashMap.newKeySet();
  private volatile boolean hasReaders;

  public SharedHeap(Path directory) {
    this.directory = directory;
  }

  Path directory() {
    return directory;
  }

  long id() {
    return id;
  }

  /** Notes that some peer can read this heap, without which it is not worth using. */
  void gainReaders() {
    hasReaders = true;
  }

  /** Returns a name that no other file of any heap has had. */
  String newName() {
    return name(id, serials.incrementAndGet());
  }

  static String name(long heapId, int serial) {
    return "ccl-" + Long.toHexString(heapId) + "-" + serial;
  }

  static int serial(long ticket) {
    return (int) (ticket >>> Integer.SIZE);
  }

  static int descriptor(long ticket) {
    return (int) ticket;
  }

  /** Returns null if private memory is as good, or there is no room to spare. */
  public @Nullable HostMemory tryAllocate(long bytes) {
    if (!hasReaders
        || bytes < Link.SHARE_BYTES
        || descriptors.size() >= MAX_REGIONS
        || bytes > spareBytes() / 2) {
      return null;
    }
    int serial = serials.incrementAndGet();
    String name = name(id, serial);
    Region region = null;
    try {
      region = new Region(SharedFile.create(directory.resolve(name), true));
      region.descriptor =
          SharedFile.descriptor(name, descriptors)
              .orElseThrow(() -> new IOException("no descriptor"));
      descriptors.add(region.descriptor);
      region.ticket = ((long) serial << Integer.SIZE) | region.descriptor;
      SharedFile.reserve(region.file, 0, bytes);
      return HostMemory.of(
          region.file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, region.arena), region);
    } catch (IOException noRoom) {
      if (region != null) {
        release(region);
      }
      return null;
    }
  }

  // A buffer can be private instead, but the links of a later communicator cannot.
  private long spareBytes() {
    long kept = Math.min(directory.toFile().getTotalSpace() / 4, MOST_BYTES_KEPT_FOR_LINKS);
    return SharedFile.freeBytes(directory) - kept;
  }

  /** Frees memory if it is this heap's, and returns whether it was. */
  public boolean tryFree(HostMemory memory) {
    if (memory.attachment() instanceof Region region) {
      release(region);
      return true;
    }
    return false;
  }

  private void release(Region region) {
    descriptors.remove(region.descriptor);
    try (FileChannel file = region.file) {
      region.unmap();
      // Peers keep their mappings, so only this frees the pages. It would crash one that is
      // reading.
      if (!region.maybeBorrowed) {
        file.truncate(0);
      }
    } catch (IOException e) {
      // The pages then go when the last peer unmaps them.
    }
  }
}
