package io.ccl.spi;

import java.net.InetAddress;

/**
 * One rank's place in its job, and the job's settings. The runtime implements it. It describes the
 * job as it was when this rank joined: a later {@code reconfigure} may renumber the ranks and add
 * more, which a backend sees in each {@link Group}.
 */
public interface RankContext {
  /** Returns this rank's number in the whole job. */
  int rank();

  /** Returns the number of ranks in the whole job. */
  int size();

  /**
   * Returns this rank's position among the job's ranks on its host. A newcomer gets the lowest that
   * is free there, and so the place of a rank that it replaces.
   */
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
