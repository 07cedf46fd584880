package io.ccl.backend.aeron;

import io.ccl.spi.Group;
import java.util.List;

/** What differs between IPC and UDP, for one rank. */
interface Medium {
  /** Returns the channel that this rank receives on, to which parameters can be added. */
  String inboundChannel();

  /** Returns what peers need to reach this rank. */
  byte[] card();

  /** Finds the way to each peer of a group. All of its ranks call this together. */
  GroupChannels reach(
      Group group, GroupIds ids, List<byte[]> cards, int termBytes, List<InboundStream> inbounds);

  /** Sleeps for the {@link ConductorThread}, and returns whether a peer wants a stream opened. */
  boolean await(long millis);

  /** Cuts short the current or the next {@link #await}. */
  void wake();

  void close();
}
