package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.backend.cpu.system.DescriptorRetry;
import io.ccl.backend.cpu.system.Descriptors;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalInt;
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
  private static final int DESCRIPTORS_PER_REGION = 8;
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
  private final boolean directoryExisted;
  private final Duration patience;
  private final long id = ThreadLocalRandom.current().nextLong() ^ System.nanoTime();
  private final AtomicInteger serials = new AtomicInteger();
  private final Set<Integer> descriptors = ConcurrentHashMap.newKeySet();
  private volatile boolean hasReaders;

  /** Makes one whose rank waits for as long as {@code patience} when descriptors run out. */
  public SharedHeap(Path directory, Duration patience) {
    this.directory = directory;
    this.directoryExisted = Files.isDirectory(directory);
    this.patience = patience;
  }

  /**
   * Returns where to make files. If the directory has been deleted, as systemd's {@code RemoveIPC}
   * does at logout, its nearest ancestor serves: the files are private, and keep no name.
   */
  Path directory() {
    Path found = directory;
    while (directoryExisted && found != null && !Files.isDirectory(found)) {
      found = found.toAbsolutePath().getParent();
    }
    return found == null ? directory : found;
  }

  DescriptorRetry newShortage() {
    return new DescriptorRetry(patience);
  }

  /** Returns this process's descriptor for an open file that is no buffer yet. */
  OptionalInt descriptorOf(String name) throws IOException {
    return SharedFile.descriptor(name, descriptors);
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
    if (!hasReaders || bytes < SharedLink.SHARE_BYTES || descriptors.size() >= MAX_REGIONS) {
      return null;
    }
    Path place = directory();
    if (bytes > spareBytes(place) / 2 || !hasSpareDescriptor()) {
      return null;
    }
    int serial = serials.incrementAndGet();
    String name = name(id, serial);
    Region region = null;
    HostMemory memory = null;
    boolean interrupted = Thread.interrupted();
    try {
      region = new Region(SharedFile.create(place.resolve(name), true));
      region.descriptor = descriptorOf(name).orElseThrow(() -> new IOException("no descriptor"));
      descriptors.add(region.descriptor);
      region.ticket = ((long) serial << Integer.SIZE) | region.descriptor;
      SharedFile.reserve(region.file, 0, bytes);
      memory =
          HostMemory.of(
              region.file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, region.arena), region);
      return memory;
    } catch (IOException noRoom) {
      return null;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
      if (memory == null && region != null) {
        release(region);
      }
    }
  }

  // A buffer can be private instead, but the links of a later communicator cannot.
  private static long spareBytes(Path place) {
    long kept = Math.min(place.toFile().getTotalSpace() / 4, MOST_BYTES_KEPT_FOR_LINKS);
    return SharedFile.freeBytes(place) - kept;
  }

  // The second test counts the program's own files, and the buffers of other ranks in this JVM.
  private boolean hasSpareDescriptor() {
    try {
      long limit = Descriptors.limit();
      return descriptors.size() < limit / DESCRIPTORS_PER_REGION
          && SharedFile.descriptors().length < limit / 2;
    } catch (IOException e) {
      return false;
    }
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
    // A pending interrupt would close the file before it is truncated.
    boolean interrupted = Thread.interrupted();
    try (FileChannel file = region.file) {
      region.unmap();
      // Peers keep their mappings, so only this frees the pages. It would crash one that is
      // reading.
      if (!region.maybeBorrowed) {
        file.truncate(0);
      }
    } catch (IOException e) {
      // The pages then go when the last peer unmaps them.
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
