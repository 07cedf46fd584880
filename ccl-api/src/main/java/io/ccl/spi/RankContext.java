package io.ccl.spi;

import java.net.InetAddress;

/** One rank's place in its job, and the job's settings. The runtime implements it. */
public interface RankContext {
  /** Returns this rank's number in the whole job. */
  int rank();

  /** Returns the number of ranks in the whole job. */
  int size();

  /** Returns this rank's position among the job's ranks on its host. */
  int localRank();

  /** Returns the number of the job's ranks on this host. */
  int localSize();

  /**
   * Returns the address of this host that the job's other ranks can reach: loopback on one host.
   */
  InetAddress address();

  /** Returns the job's settings. */
  Settings settings();
}
