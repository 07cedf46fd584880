package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.Lane;

/** One rank's access to the memory in which a communicator's links lie. */
interface LinkMemory {
  String name();

  /** Returns false only if the peer has not opened the link, and so has sent nothing on it. */
  boolean mayBeInUse(Lane lane, int peer);

  SharedLink open(Lane lane, int peer);

  /** Returns whether a peer has closed; all that it wrote is visible by then. */
  boolean hasClosed(int peer);

  /** Releases the memory. If it throws, as on a full heap, another call does the rest. */
  void close();
}
