package io.ccl.backend.cpu;

import io.ccl.DataType;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.spi.RankDevice;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A host {@link RankDevice} for each type, for any backend that keeps its data in host memory.
 *
 * <p>The arithmetic uses vector instructions if the JVM was started with {@code --add-modules
 * jdk.incubator.vector}, and gives the same bits either way. Thread-safe, with nothing to close.
 */
public final class HostDevices {
  private final HostAllocator allocator;
  private final AtomicReferenceArray<@Nullable RankDevice<?>> devices =
      new AtomicReferenceArray<>(DataType.values().size());

  /** Makes devices that allocate from the {@link #nativeAllocator}. */
  public HostDevices() {
    this(nativeAllocator());
  }

  /** Makes devices that allocate from the given allocator. */
  public HostDevices(HostAllocator allocator) {
    this.allocator = Objects.requireNonNull(allocator, "allocator");
  }

  /**
   * Returns an allocator of native memory that is private to this process and aligned to 64 bytes.
   * Using the memory after it is freed throws {@link IllegalStateException}.
   */
  public static HostAllocator nativeAllocator() {
    return new NativeAllocator();
  }

  /** Returns the device for a type: the same one each time. */
  @SuppressWarnings("unchecked") // The array is indexed by type code.
  public <T> RankDevice<T> device(DataType<T> type) {
    RankDevice<?> known = devices.get(type.code());
    if (known == null) {
      RankDevice<T> made = new HostDevice<>(type, allocator, Arithmetic.of(type));
      known = Objects.requireNonNullElse(devices.compareAndExchange(type.code(), null, made), made);
    }
    return (RankDevice<T>) known;
  }
}
