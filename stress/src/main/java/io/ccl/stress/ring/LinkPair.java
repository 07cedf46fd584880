package io.ccl.stress.ring;

import io.ccl.backend.cpu.ring.LinkLayout;
import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Both ends of a small, real link. They synchronize only through it, as two processes do. */
record LinkPair(LinkEnd lower, LinkEnd higher) {
  private static final int BULK_BYTES = 1024;
  private static final int MESSAGE_BYTES = 256;
  private static final long NEVER = Long.MAX_VALUE;

  /** Its messages are the longest that travel in a cell, which spans two cache lines. */
  static LinkPair inline() {
    return of(112, new LinkLayout(BULK_BYTES, 0, NEVER));
  }

  static LinkPair bulk() {
    return of(MESSAGE_BYTES, new LinkLayout(BULK_BYTES, 0, NEVER));
  }

  static LinkPair slot() {
    return of(MESSAGE_BYTES, new LinkLayout(BULK_BYTES, MESSAGE_BYTES, NEVER));
  }

  static LinkPair loan() {
    return of(MESSAGE_BYTES, new LinkLayout(BULK_BYTES, 0, MESSAGE_BYTES));
  }

  /** Its buffers hold 1 and 2, and are long enough to be summed in each other's memory. */
  static LinkPair share() {
    LinkPair pair = of((int) SharedLink.SHARE_BYTES, new LinkLayout(BULK_BYTES, 0, NEVER));
    pair.lower.write(1);
    pair.higher.write(2);
    return pair;
  }

  private static LinkPair of(int messageBytes, LinkLayout layout) {
    MemorySegment memory = Arena.ofAuto().allocate(layout.byteSize(), LinkLayout.ALIGNMENT);
    HostMemory low = HostMemory.of(MemorySegment.ofArray(new long[messageBytes / Long.BYTES]));
    HostMemory high = HostMemory.of(MemorySegment.ofArray(new long[messageBytes / Long.BYTES]));
    return new LinkPair(
        new LinkEnd(memory, layout, true, low, high),
        new LinkEnd(memory, layout, false, high, low));
  }
}
