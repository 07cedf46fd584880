package io.ccl.spi;

import org.jspecify.annotations.Nullable;

/** Consumes received bytes in place, in a transport's memory. The runtime implements it. */
@FunctionalInterface
public interface FragmentSink {
  /**
   * Consumes the start of a fragment. The sink reads the memory only during this call, and never
   * writes it. The sink does not call the transport. If it throws, the transport lets the exception
   * through.
   *
   * @param stamp the stamp that these bytes were sent with
   * @param bytes at least 1
   * @return how many bytes it consumed: all, or a multiple of {@link RankTransport#GRANULE}, 0
   *     included. The transport passes the rest in a later call, with the same stamp
   */
  long accept(long stamp, HostMemory memory, long offset, long bytes);

  /**
   * Returns the memory to which the sink would copy the next {@code bytes}, unchanged and in one
   * run, or null. A transport that asks may then receive them there, from {@link
   * #destinationOffset} on, with no staging. It still passes each part to {@link #accept} once it
   * has arrived, as a range of that memory. It may write there between calls, until it has passed
   * on the last part or is closed.
   *
   * @param stamp the stamp that these bytes were sent with
   */
  default @Nullable HostMemory destination(long stamp, long bytes) {
    return null;
  }

  /** Returns where the range starts that {@link #destination} has just returned the memory of. */
  default long destinationOffset() {
    return 0;
  }
}
