package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.transport.SharedHeap.Region;
import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Lends a rank's shared buffers to one other process. */
final class RegionLender implements Lender {
  private static final long MAX_WRITE_WAIT_NANOS = 2_000_000_000;

  private final SharedHeap heap;
  private final long peerPid;
  private @Nullable Region lent;
  private @Nullable Region alsoLent;

  RegionLender(SharedHeap heap, long peerPid) {
    this.heap = heap;
    this.peerPid = peerPid;
  }

  @Override
  public long lend(HostMemory memory) {
    Region region = regionOf(memory);
    if (lent != region) {
      lent = region;
    }
    alsoLent = null;
    return region == null ? NO_TICKET : region.ticket;
  }

  @Override
  public long lendAlso(HostMemory memory) {
    Region region = regionOf(memory);
    alsoLent = region;
    return region == null ? NO_TICKET : region.ticket;
  }

  private @Nullable Region regionOf(HostMemory memory) {
    return memory.attachment() instanceof Region region && region.heap() == heap ? region : null;
  }

  @Override
  public void revoke(BooleanSupplier beingWritten) {
    Region region = lent;
    if (region == null) {
      return;
    }
    region.maybeBorrowed = true;
    if (alsoLent != null) {
      alsoLent.maybeBorrowed = true;
    }
    long start = System.nanoTime();
    while (beingWritten.getAsBoolean() && isPeerAlive()) {
      if (System.nanoTime() - start > MAX_WRITE_WAIT_NANOS) {
        // The peer is frozen in the middle of a write, and would finish it when it resumes.
        // Unmapping the buffer keeps the caller from reusing that memory.
        region.unmap();
        warnOfClosedBuffer();
        return;
      }
      LockSupport.parkNanos(1_000_000);
    }
  }

  private void warnOfClosedBuffer() {
    try {
      System.getLogger("io.ccl")
          .log(
              System.Logger.Level.WARNING,
              "Process "
                  + peerPid
                  + " froze while writing into a buffer of a failed call. That buffer is now"
                  + " closed: allocate another");
    } catch (Throwable ignored) {
      // A logging failure must not stop the transport from revoking its other loans.
    }
  }

  // A JVM with only one thread left is a zombie: it has exited, and its parent has not reaped it.
  private boolean isPeerAlive() {
    try {
      Path status = Path.of("/proc", Long.toString(peerPid), "status");
      try {
        return !Files.readString(status, StandardCharsets.ISO_8859_1).contains("\nThreads:\t1\n");
      } catch (IOException e) {
        return status.toFile().exists();
      }
    } catch (OutOfMemoryError unknown) {
      return true;
    }
  }
}
