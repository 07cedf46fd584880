package io.ccl.internal;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The only {@link DeviceBuffer}: a range of an allocation. */
public final class Buffer<T> implements DeviceBuffer<T> {
  private final DataType<T> type;
  private final Allocation allocation;
  private final DeviceMemory memory;
  private final @Nullable RankDevice<T> device;
  private final long offset;
  private final long count;
  private final boolean isSlice;
  private final @Nullable MemorySegment segment;
  // Copied from the segment, whose methods are virtual calls once a JVM has seen several kinds.
  private final MemorySegment.@Nullable Scope scope;
  private final boolean readOnly;
  private final boolean confined;

  /** The device may be null for host memory only. */
  public Buffer(
      DataType<T> type, Allocation allocation, @Nullable RankDevice<T> device, long count) {
    this(type, allocation, device, 0, count, false);
  }

  private Buffer(
      DataType<T> type,
      Allocation allocation,
      @Nullable RankDevice<T> device,
      long offset,
      long count,
      boolean isSlice) {
    this.type = type;
    this.allocation = allocation;
    this.memory = allocation.memory();
    this.device = device;
    this.offset = offset;
    this.count = count;
    this.isSlice = isSlice;
    this.segment = memory instanceof HostMemory host ? host.segment() : null;
    this.scope = segment == null ? null : segment.scope();
    this.readOnly = segment != null && segment.isReadOnly();
    this.confined = memory instanceof HostMemory host && host.isConfined();
  }

  public static <T> Buffer<T> wrap(DataType<T> type, MemorySegment segment) {
    return new Buffer<>(
        type, Allocation.borrowed(HostMemory.of(segment)), null, elements(type, segment));
  }

  /** Wraps an NIO buffer. The segment keeps a direct one reachable, so its memory is not freed. */
  public static <T> Buffer<T> wrap(DataType<T> type, java.nio.Buffer buffer, ByteOrder order) {
    if (!order.equals(ByteOrder.nativeOrder())) {
      throw new IllegalArgumentException(
          "the NIO buffer is "
              + order
              + ", but this machine is "
              + ByteOrder.nativeOrder()
              + ": call order(ByteOrder.nativeOrder()) on the ByteBuffer before "
              + (buffer instanceof ByteBuffer ? "" : "making this view of it and ")
              + "putting values in, and again after slice(), duplicate() or asReadOnlyBuffer(),"
              + " which reset the order");
    }
    return wrap(type, MemorySegment.ofBuffer(buffer));
  }

  /** Casts an argument. If it is null, throws with its name. */
  public static <T> Buffer<T> of(@Nullable DeviceBuffer<T> buffer, String name) {
    return (Buffer<T>) Objects.requireNonNull(buffer, name);
  }

  @Override
  public DataType<T> type() {
    return type;
  }

  @Override
  public long count() {
    return count;
  }

  public long bytes() {
    return count * type.byteSize();
  }

  /** Returns where it starts in its memory, in bytes. */
  public long offset() {
    return offset;
  }

  public DeviceMemory memory() {
    return memory;
  }

  public Allocation allocation() {
    return allocation;
  }

  /** Returns how many bytes after {@code other} this starts, if the two {@link #overlap}. */
  public long distanceFrom(Buffer<?> other) {
    return memory.position() + offset - other.memory.position() - other.offset;
  }

  @SuppressWarnings("ReferenceEquality")
  public boolean overlap(Buffer<?> other) {
    if (count == 0
        || other.count == 0
        || (memory.space() != other.memory.space() && !sharesHiddenArray(other))) {
      return false;
    }
    long distance = distanceFrom(other);
    return distance < other.bytes() && -distance < bytes();
  }

  // A read-only segment hides its array, so two over the same array have different space()
  // objects.
  private boolean sharesHiddenArray(Buffer<?> other) {
    return (memory.space() instanceof MemorySegment
            || other.memory.space() instanceof MemorySegment)
        && segment != null
        && other.segment != null
        && segment.asOverlappingSlice(other.segment).isPresent();
  }

  /** Returns whether any two overlap, in O(n log n). */
  public static boolean anyOverlap(List<? extends Buffer<?>> buffers) {
    if (buffers.size() < 2) {
      return false;
    }
    List<Buffer<?>> sorted = new ArrayList<>(buffers);
    sorted.removeIf(buffer -> buffer.count == 0);
    sorted.sort(Comparator.comparingLong(buffer -> buffer.memory.position() + buffer.offset));
    IdentityHashMap<Object, Buffer<?>> latest = new IdentityHashMap<>();
    for (Buffer<?> buffer : sorted) {
      Buffer<?> before = latest.put(buffer.memory.space(), buffer);
      if (before != null && before.overlap(buffer)) {
        return true;
      }
    }
    return false;
  }

  public void checkOpen() {
    if (allocation.isClosed()) {
      throw Allocation.closed();
    }
  }

  /** Throws, before anything is sent, if a call would fail midway on accessing this buffer. */
  public void checkUsable(boolean written) {
    if (written && readOnly) {
      throw new IllegalArgumentException(
          "the call writes a buffer that wraps a read-only segment or NIO buffer");
    }
    if (scope != null && !scope.isAlive()) {
      throw new IllegalStateException("the buffer wraps a segment whose arena is closed");
    }
    if (confined && segment != null && !segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException("the buffer wraps a segment confined to another thread");
    }
  }

  @Override
  public Buffer<T> slice(long from, long length) {
    checkOpen();
    Objects.checkFromIndexSize(from, length, count);
    return new Buffer<>(type, allocation, device, byteOffset(from), length, true);
  }

  @Override
  public boolean isHost() {
    return segment != null;
  }

  @Override
  public MemorySegment asSegment() {
    checkOpen();
    if (segment == null) {
      throw new UnsupportedOperationException(
          "this buffer is in device memory, which the host cannot address: use read and write");
    }
    return segment.asSlice(offset, bytes());
  }

  @Override
  public void write(MemorySegment source) {
    write(0, checkSameLength(source));
  }

  @Override
  public void write(long from, MemorySegment source) {
    long length = pinRange(from, source);
    try {
      if (segment != null) {
        MemorySegment.copy(source, 0, segment, byteOffset(from), source.byteSize());
      } else if (length > 0) {
        Objects.requireNonNull(device).write(memory, byteOffset(from), source, 0, length);
        device.synchronize();
      }
    } finally {
      allocation.unpin();
    }
  }

  @Override
  public void read(MemorySegment target) {
    read(0, checkSameLength(target));
  }

  @Override
  public void read(long from, MemorySegment target) {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the segment to fill is read-only");
    }
    long length = pinRange(from, target);
    try {
      if (segment != null) {
        MemorySegment.copy(segment, byteOffset(from), target, 0, target.byteSize());
      } else if (length > 0) {
        Objects.requireNonNull(device).read(memory, byteOffset(from), target, 0, length);
      }
    } finally {
      allocation.unpin();
    }
  }

  @Override
  public void close() {
    if (!isSlice && !allocation.tryClose()) {
      throw new IllegalStateException(
          "a call is using this buffer: wait for it to end before closing the buffer");
    }
  }

  @Override
  public String toString() {
    return "DeviceBuffer[" + count + " x " + type + (isHost() ? ", host]" : ", device]");
  }

  private long byteOffset(long index) {
    return offset + index * type.byteSize();
  }

  private long pinRange(long from, MemorySegment other) {
    long length = elements(type, other);
    Objects.checkFromIndexSize(from, length, count);
    allocation.pin();
    return length;
  }

  private MemorySegment checkSameLength(MemorySegment other) {
    long length = elements(type, other);
    if (length != count) {
      throw new IllegalArgumentException(
          "the buffer has "
              + count
              + " elements but the other side "
              + length
              + ": make them equal, or use the form with an offset");
    }
    return other;
  }

  private static long elements(DataType<?> type, MemorySegment segment) {
    if (segment.byteSize() % type.byteSize() != 0) {
      throw new IllegalArgumentException(
          "a range of "
              + segment.byteSize()
              + " bytes is no whole number of "
              + type
              + " elements");
    }
    return segment.byteSize() / type.byteSize();
  }
}
