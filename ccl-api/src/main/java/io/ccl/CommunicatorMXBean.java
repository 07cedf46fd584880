package io.ccl;

/**
 * One rank's running totals on a communicator, as JMX attributes. They go on counting in the
 * successors that {@code reconfigure} and {@code shrink} make, and leave out its children's. Any
 * thread may read them at any time. {@link Monitor} implements it, and later releases may add
 * methods.
 */
public interface CommunicatorMXBean {
  /** Returns the setting {@code job.name}, or empty text. */
  String getJobName();

  /** Returns the name from {@link Communicator#setName}, or empty text. */
  String getName();

  /** Returns this rank's present number. */
  int getRank();

  /** Returns the present number of ranks. */
  int getSize();

  /** Returns whether the present communicator has failed. */
  boolean isFailed();

  /** Returns how many collective calls have begun, counted as errors and traces number them. */
  long getCollectiveCalls();

  /** Returns how many sends and receives have ended. A {@code sendReceive} counts once. */
  long getMessageCalls();

  /** Returns the bytes sent, as {@link CollectiveStats} counts them. */
  long getBytesSent();

  /** Returns the bytes received, as {@link CollectiveStats} counts them. */
  long getBytesReceived();

  /**
   * Returns how long calls have waited for other ranks, summed over threads. It leaves out the
   * first few microseconds of each wait, in which a thread spins.
   */
  long getWaitedNanos();

  /** Returns how many of these communicators have failed. */
  long getFailures();

  /** Returns how many times this rank has shrunk or reconfigured them. */
  long getReconfigurations();
}
