package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.Lane;

/** One rank's access to the memory that holds a communicator's links. */
interface LinkMemory {
  String name();

  /** Returns false only if the peer has not opened the link, and so has sent nothing on it. */
  boolean mayBeInUse(Lane lane, int peer);

  SharedLink open(Lane lane, int peer);

  /**
   * Returns whether a peer has closed. If so, everything that it wrote is visible to the caller.
   */
  boolean hasClosed(int peer);

  /**
   * Releases the memory. If it throws, for example on a full Java heap, a second call finishes the
   * work.
   */
  void close();
}
