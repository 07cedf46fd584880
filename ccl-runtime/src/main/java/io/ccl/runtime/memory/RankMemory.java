package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.internal.Allocation;
import io.ccl.internal.Buffer;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the buffers of a rank, across its communicators: which are allocated, and which are
 * reserved by pending calls.
 */
public final class RankMemory {
  private static final long CLOSE_TIMEOUT_NANOS = 2_000_000_000;

  private final RankBackend backend;
  private final String backendName;
  private final RankDevice<?> anyDevice;
  private final boolean host;
  private final boolean[] supported = new boolean[DataType.values().size()];
  private final Set<Allocation> allocated = ConcurrentHashMap.newKeySet();
  private final Reservations reservations = new Reservations();
  // Keeps the backend open while any thread allocates or frees.
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private boolean closed;

  public RankMemory(RankBackend backend, String backendName) {
    this.backend = backend;
    this.backendName = backendName;
    this.anyDevice = backend.device(DataType.UINT8);
    this.host = anyDevice.isHost();
    for (DataType<?> type : DataType.values()) {
      supported[type.code()] = backend.supports(type);
    }
  }

  public <T> RankDevice<T> device(DataType<T> type) {
    checkSupported(type);
    return backend.device(type);
  }

  private void checkSupported(DataType<?> type) {
    if (!supported[type.code()]) {
      throw new IllegalArgumentException(
          "the backend %s does not support %s: use another type, or a backend that does, such as cpu or tcp"
              .formatted(backendName, type));
    }
  }

  public boolean isHost() {
    return host;
  }

  public <T> Buffer<T> allocate(DataType<T> type, long count) {
    lifetime.readLock().lock();
    try {
      if (closed) {
        throw new IllegalStateException("the communicator is closed");
      }
      RankDevice<T> device = device(type);
      Allocation allocation = Allocation.owned(device.allocate(count), it -> free(device, it));
      allocated.add(allocation);
      return new Buffer<>(type, allocation, device, count);
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private void free(RankDevice<?> device, Allocation allocation) {
    try {
      device.free(allocation.memory());
    } finally {
      allocated.remove(allocation);
    }
  }

  /** Checks that a call on this thread may use a buffer, and pins and returns its allocation. */
  public Allocation pin(Buffer<?> buffer, boolean written) {
    check(buffer, written);
    buffer.allocation().pin();
    return buffer.allocation();
  }

  /** Checks that a call on this thread may use a buffer. */
  public void check(Buffer<?> buffer, boolean written) {
    checkSupported(buffer.type());
    buffer.checkOpen();
    buffer.checkUsable(written);
    if (!buffer.isHost() && !anyDevice.accepts(buffer.memory())) {
      throw new IllegalArgumentException(
          "the buffer belongs to another device than this communicator's ("
              + backendName
              + "): allocate one here and copy the data through the host");
    }
  }

  public boolean hasReservations() {
    return !reservations.isEmpty();
  }

  /** Throws if a pending call has reserved the buffer. Null is accepted. */
  public void checkFree(@Nullable Buffer<?> buffer, boolean written) {
    if (buffer != null && hasReservations()) {
      reservations.checkFree(buffer, written);
    }
  }

  /**
   * Starts the reservation of a non-blocking call. The caller passes each buffer to {@link #add}
   * and then calls {@link #reserve}, and releases the reservation if any of these throws.
   */
  public Reservation newReservation() {
    return new Reservation(reservations);
  }

  /** Checks that any thread may use a buffer, and pins it. Null is accepted. */
  public void add(Reservation reservation, @Nullable Buffer<?> buffer, boolean written) {
    if (buffer != null) {
      if (isConfined(buffer)) {
        throw new IllegalArgumentException(
            "a non-blocking call cannot take a confined segment, which the progress thread may not"
                + " touch: use Arena.ofShared() or allocate()");
      }
      check(buffer, written);
      Reservations.pinFor(reservation, buffer, written);
    }
  }

  /** Reserves the added buffers, or throws if another pending call has reserved one. */
  public void reserve(Reservation reservation) {
    reservations.reserve(reservation);
  }

  public static boolean isConfined(Buffer<?> buffer) {
    return buffer.memory() instanceof HostMemory memory && memory.isConfined();
  }

  /** Frees all buffers, waiting up to 2 s for reads and writes on other threads to end. */
  public void close() {
    lifetime.writeLock().lock();
    try {
      closed = true;
    } finally {
      lifetime.writeLock().unlock();
    }
    long start = System.nanoTime();
    while (true) {
      allocated.forEach(Allocation::tryClose);
      if (allocated.isEmpty() || System.nanoTime() - start > CLOSE_TIMEOUT_NANOS) {
        return;
      }
      LockSupport.parkNanos(1_000_000);
    }
  }
}
