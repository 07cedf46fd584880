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
 * One rank's buffers that other processes can use in place. Each is an unlinked file. Thread-safe.
 */
public final class SharedHeap {
  // Each region holds a file descriptor, so their number is limited.
  private static final int MAX_REGIONS = 1024;
  private static final int DESCRIPTOR_LIMIT_DIVISOR = 8;
  private static final long MAX_BYTES_KEPT_FOR_LINKS = 256 << 20;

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
  private final Duration maxWait;
  private final long id = ThreadLocalRandom.current().nextLong() ^ System.nanoTime();
  private final AtomicInteger serials = new AtomicInteger();
  private final Set<Integer> descriptors = ConcurrentHashMap.newKeySet();
  private volatile boolean enabled;

  /** Makes a heap. {@code maxWait} is how long its rank retries when file descriptors run out. */
  public SharedHeap(Path directory, Duration maxWait) {
    this.directory = directory;
    this.directoryExisted = Files.isDirectory(directory);
    this.maxWait = maxWait;
  }

  /**
   * Returns the directory for new files. If the configured one has been deleted, as systemd's
   * {@code RemoveIPC} does at logout, this is its nearest ancestor. That is safe because the files
   * are private and are unlinked.
   */
  Path directory() {
    Path found = directory;
    while (directoryExisted && found != null && !Files.isDirectory(found)) {
      found = found.toAbsolutePath().getParent();
    }
    return found == null ? directory : found;
  }

  DescriptorRetry newRetry() {
    return new DescriptorRetry(maxWait);
  }

  /**
   * Finds this process's descriptor for an open file that is not yet one of this heap's buffers.
   */
  OptionalInt descriptorOf(String name) throws IOException {
    return SharedFile.descriptor(name, descriptors);
  }

  long id() {
    return id;
  }

  /**
   * Records that some peer can open this heap's files. Until then {@link #tryAllocate} returns
   * null.
   */
  void enable() {
    enabled = true;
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

  /**
   * Allocates a shared buffer. Returns null if sharing would gain nothing, or if space or
   * descriptors are short.
   */
  public @Nullable HostMemory tryAllocate(long bytes) {
    if (!enabled || bytes < SharedLink.SHARE_BYTES || descriptors.size() >= MAX_REGIONS) {
      return null;
    }
    Path location = directory();
    if (bytes > spareBytes(location) / 2 || !hasSpareDescriptor()) {
      return null;
    }
    int serial = serials.incrementAndGet();
    String name = name(id, serial);
    Region region = null;
    HostMemory memory = null;
    boolean interrupted = Thread.interrupted();
    try {
      region = new Region(SharedFile.create(location.resolve(name), true));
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

  // Keeps some space for the links of later communicators: unlike buffers, they cannot fall back to
  // private memory.
  private static long spareBytes(Path location) {
    long kept = Math.min(location.toFile().getTotalSpace() / 4, MAX_BYTES_KEPT_FOR_LINKS);
    return SharedFile.freeBytes(location) - kept;
  }

  // The second condition also counts the application's files, and the buffers of other ranks in
  // this JVM.
  private boolean hasSpareDescriptor() {
    try {
      long limit = Descriptors.limit();
      return descriptors.size() < limit / DESCRIPTOR_LIMIT_DIVISOR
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
      // Peers keep their mappings, so only truncation frees the pages. But it would crash a peer
      // that is still reading.
      if (!region.maybeBorrowed) {
        file.truncate(0);
      }
    } catch (IOException e) {
      // The pages are then freed when the last peer unmaps them.
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
