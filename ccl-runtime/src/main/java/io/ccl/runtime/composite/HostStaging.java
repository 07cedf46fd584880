package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Heap memory that grows on demand, and can be passed to a collective as a buffer of any type. */
final class HostStaging {
  private final @Nullable Buffer<?>[] views = new Buffer<?>[DataType.values().size()];
  private MemorySegment segment = MemorySegment.ofArray(new long[0]);

  /** Returns a buffer of at least {@code count} elements. Growing loses the contents. */
  Buffer<?> as(DataType<?> type, long count) {
    long bytes = count * type.byteSize();
    if (bytes > segment.byteSize()) {
      segment = allocate(Math.max(bytes, 2 * segment.byteSize()));
      Arrays.fill(views, null);
    }
    Buffer<?> view = views[type.code()];
    if (view == null) {
      view = Buffer.wrap(type, segment);
      views[type.code()] = view;
    }
    return view;
  }

  /** Returns the bytes under the latest buffer. */
  MemorySegment segment() {
    return segment;
  }

  /** Returns at least this many bytes, which may be more than a {@code byte[]} holds. */
  static MemorySegment allocate(long bytes) {
    return MemorySegment.ofArray(new long[Math.toIntExact(Math.ceilDiv(bytes, Long.BYTES))]);
  }
}
