package io.ccl.backend.aeron;

import io.ccl.spi.Group;
import java.util.List;

/** What differs between IPC and UDP, for one rank. */
interface Medium {
  /** Returns the channel that this rank receives on, to which parameters can be added. */
  String inboundChannel();

  /** Returns this rank's address, encoded for its peers. */
  byte[] encodedAddress();

  /**
   * Returns the channels to a group's peers, given their addresses. All ranks of the group must
   * call it.
   */
  GroupChannels openChannels(
      Group group,
      GroupIds ids,
      List<byte[]> addresses,
      int termBytes,
      List<InboundStream> inbounds);

  /**
   * Makes the {@link ConductorThread} sleep for up to this long. Returns whether a peer has asked
   * to open a stream.
   */
  boolean await(long millis);

  /** Cuts short the current or the next {@link #await}. */
  void wake();

  void close();
}
