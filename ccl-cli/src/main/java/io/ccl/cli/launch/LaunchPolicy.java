package io.ccl.cli.launch;

import java.time.Duration;

/**
 * How the launcher treats its ranks.
 *
 * @param keepGoing whether the others may go on when one fails
 * @param maxRestarts how many times a failed job starts again
 * @param prefixed whether lines of standard output carry their rank; those of errors always do
 * @param grace how long a rank has between SIGTERM and SIGKILL
 */
public record LaunchPolicy(boolean keepGoing, int maxRestarts, boolean prefixed, Duration grace) {
  /** The same default as in Kubernetes and Slurm. */
  public static final Duration DEFAULT_GRACE = Duration.ofSeconds(30);

  /** For the ranks of ccl's own commands, such as bench, where rank 0 prints a report. */
  public static final LaunchPolicy BUILT_IN = new LaunchPolicy(false, 0, false, DEFAULT_GRACE);
}
