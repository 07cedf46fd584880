package io.ccl.backend.aeron;

import io.aeron.logbuffer.LogBufferDescriptor;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import org.agrona.DirectBuffer;
import org.jspecify.annotations.Nullable;

/** One stream's terms as host memory, to copy into and reduce out of where they lie. */
final class TermViews {
  private final @Nullable HostMemory[] terms = new HostMemory[LogBufferDescriptor.PARTITION_COUNT];

  /** Returns where a buffer's byte lies in the memory that {@link #of} gave for it. */
  static long offset(HostMemory term, DirectBuffer part, int index) {
    return part.addressOffset() - term.position() + index;
  }

  boolean isUnused() {
    return terms[0] == null;
  }

  /** Returns the memory that a term's buffer, or a part of it, lies in. */
  HostMemory of(DirectBuffer part) {
    for (int i = 0; ; i++) {
      HostMemory term = terms[i];
      if (term == null) {
        term = HostMemory.of(MemorySegment.ofBuffer(part.byteBuffer().duplicate().clear()));
        terms[i] = term;
      }
      long start = offset(term, part, 0);
      if (start >= 0 && start < term.byteSize()) {
        return term;
      }
    }
  }
}
