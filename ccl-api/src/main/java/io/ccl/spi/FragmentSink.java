package io.ccl.spi;

/** Takes bytes straight out of a transport's memory. The runtime implements it. */
@FunctionalInterface
public interface FragmentSink {
  /**
   * Consumes the start of a fragment. The memory is read only during this call, and never written.
   * The sink does not call the transport. If it throws, the transport lets the exception through.
   *
   * @param stamp the stamp that these bytes were sent with
   * @param bytes at least 1
   * @return how many bytes it consumed: all, or a multiple of {@link RankTransport#GRANULE}, 0
   *     included. The rest is offered again by a later call, with the same stamp
   */
  long accept(long stamp, HostMemory memory, long offset, long bytes);
}
