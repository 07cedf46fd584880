package io.ccl.spi;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Memory that the host can address: an array, native memory or a mapping. It need not be aligned.
 * Make one per buffer and keep it, so that hot paths pass offsets rather than slices.
 */
public final class HostMemory implements DeviceMemory {
  private static final Object NATIVE_SPACE = new Object();
  // Never started. A segment is accessible by this thread only if it is not confined.
  private static final Thread OTHER_THREAD =
      Thread.ofPlatform().inheritInheritableThreadLocals(false).unstarted(() -> {});

  private final MemorySegment segment;
  private final @Nullable Object attachment;
  private final Object space;
  private final long position;
  private final long byteSize;
  private final boolean confined;

  private HostMemory(MemorySegment segment, @Nullable Object attachment) {
    this.segment = segment;
    this.attachment = attachment;
    this.space = segment.isNative() ? NATIVE_SPACE : segment.heapBase().orElse(segment);
    this.position = segment.address();
    this.byteSize = segment.byteSize();
    this.confined = !segment.isAccessibleBy(OTHER_THREAD);
  }

  /** Wraps a segment without copying. */
  public static HostMemory of(MemorySegment segment) {
    return new HostMemory(segment, null);
  }

  /** Wraps a segment, with an object by which the caller can recognise it later. */
  public static HostMemory of(MemorySegment segment, Object attachment) {
    return new HostMemory(segment, attachment);
  }

  /** Returns the bytes. */
  public MemorySegment segment() {
    return segment;
  }

  /** Returns the object given to {@link #of(MemorySegment, Object)}, or null. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /** Returns whether only one thread may touch the bytes. */
  public boolean isConfined() {
    return confined;
  }

  @Override
  public long byteSize() {
    return byteSize;
  }

  @Override
  public Object space() {
    return space;
  }

  @Override
  public long position() {
    return position;
  }
}
