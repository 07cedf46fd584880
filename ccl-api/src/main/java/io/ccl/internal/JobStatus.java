package io.ccl.internal;

import java.util.List;

/**
 * What a running job's ranks are doing. They are numbered as in its latest world.
 *
 * @param stragglers the ranks that others wait for, and that do not wait themselves
 * @param deadlock whether ranks wait, and only for ranks that wait too
 * @param newcomers how many processes wait to be admitted
 */
public record JobStatus(
    String name,
    String id,
    List<Rank> ranks,
    List<Integer> stragglers,
    boolean deadlock,
    int newcomers) {

  /** How the description of a wait for newcomers starts. */
  public static final String AWAITING_NEWCOMERS = "reconfigure, until there are ";

  public enum State {
    /** It is computing, or in a call that makes progress. */
    RUNNING,
    /** A call with a deadline has made no progress for 50 ms or more. */
    WAITING,
    /** Only calls with no deadline wait. */
    IDLE,
    /** Its world has failed. */
    FAILED,
    /** It does not answer: it is paused, or cannot be reached. */
    SILENT,
    /** Its process has ended. */
    GONE
  }

  /** One rank. Text that does not apply is empty. */
  public record Rank(
      int rank,
      String host,
      long pid,
      String address,
      State state,
      String lastCall,
      long millisSinceLastCall,
      String waitingIn,
      List<Integer> waitingFor,
      long millisWaiting,
      String failure) {
    public boolean awaitsNewcomers() {
      return waitingIn.contains(AWAITING_NEWCOMERS);
    }
  }
}
