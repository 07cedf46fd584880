package io.ccl.backend.cpu.transport;

import io.ccl.backend.cpu.ring.RingReader;
import io.ccl.backend.cpu.ring.RingWriter;
import io.ccl.spi.Lane;
import org.jspecify.annotations.Nullable;

/** One rank's access to the memory in which a communicator's rings lie. */
interface Fabric {
  String name();

  RingWriter openWriter(Lane lane, int peer);

  /** Returns null while the peer has not made the ring. */
  @Nullable RingReader tryOpenReader(Lane lane, int peer);

  /** Returns whether a peer has closed; all that it wrote is visible by then. */
  boolean hasClosed(int peer);

  void close();
}
