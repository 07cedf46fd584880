package io.ccl.spi;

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
}
