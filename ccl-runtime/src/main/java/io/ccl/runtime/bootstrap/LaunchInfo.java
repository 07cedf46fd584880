package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What the settings, or else a launcher, say about this process.
 *
 * @param source the name of the launcher or of the settings, for messages
 * @param localJob a file name unique to this job, if all of its ranks are known to be on this host
 * @param defaultRendezvous where ranks on several hosts meet under this launcher
 * @param ambiguity how else the variables could be read, to be logged if the join fails
 */
public record LaunchInfo(
    String source,
    int rank,
    int size,
    Optional<String> localJob,
    Optional<DefaultRendezvous> defaultRendezvous,
    Optional<String> ambiguity) {
  private static final int UNKNOWN = -1;

  /** Returns rank 0 of a world of one if neither a setting nor a launcher describes a job. */
  public static LaunchInfo of(Settings settings, Map<String, String> environment) {
    return of(settings, environment, AncestorProcess::ofThisProcess);
  }

  static LaunchInfo of(
      Settings settings,
      Map<String, String> environment,
      Supplier<List<AncestorProcess>> ancestors) {
    if (settings.text("rank").filter("new"::equalsIgnoreCase).isPresent()) {
      return newcomer();
    }
    Optional<Integer> rank = settings.integer("rank", 0, CclRuntime.MAX_RANKS - 1);
    Optional<Integer> size = settings.integer("world.size", 1, CclRuntime.MAX_RANKS);
    LaunchInfo launch = withRankOnly("CCL_RANK and CCL_WORLD_SIZE", UNKNOWN);
    // Explicit settings win: the job may be only some of the processes that a launcher started.
    if (size.isEmpty() || (rank.isEmpty() && size.get() > 1)) {
      launch = new LauncherDetector(environment, ancestors).detect(size).orElse(launch);
    }
    int itsRank = rank.orElse(launch.rank);
    int itsSize = size.orElse(launch.size);
    if (itsRank == UNKNOWN && itsSize == UNKNOWN && settings.text("rendezvous").isPresent()) {
      if (settings.text("token").isPresent()) {
        return newcomer();
      }
      throw new IllegalArgumentException(
          "CCL_RENDEZVOUS is set, but not CCL_RANK and CCL_WORLD_SIZE, and no launcher gives them."
              + " To join a running job, set CCL_TOKEN");
    }
    // Kubernetes numbers the pods of any indexed Job, also those that work alone.
    boolean alone = rank.isEmpty() && itsSize == UNKNOWN && settings.text("rendezvous").isEmpty();
    if (alone || (itsSize == 1 && rank.orElse(0) == 0)) {
      return launch.numbered(0, 1);
    }
    if (itsSize == UNKNOWN) {
      throw new IllegalArgumentException(
          "this is rank " + itsRank + ", but of how many? Set CCL_WORLD_SIZE");
    }
    if (itsRank == UNKNOWN) {
      throw new IllegalArgumentException(
          "CCL_WORLD_SIZE is " + itsSize + ", but which rank is this? Set CCL_RANK");
    }
    if (itsRank >= itsSize && settings.flag("elastic", false)) {
      return newcomer();
    }
    if (itsRank >= itsSize) {
      throw new IllegalArgumentException(
          ("the rank is " + itsRank + " (by " + launch.source + "), but a world of " + itsSize)
              + (" has ranks 0 to " + (itsSize - 1)));
    }
    return launch.numbered(itsRank, itsSize);
  }

  /** Returns the {@code host:port} that is documented for the launcher's jobs across hosts. */
  public Optional<String> rendezvous() {
    return defaultRendezvous.map(DefaultRendezvous::describe);
  }

  /** Returns whether the process has no rank, and must ask a running job for one. */
  public boolean isNewcomer() {
    return size == UNKNOWN;
  }

  private static LaunchInfo newcomer() {
    return withRankOnly("CCL_RANK", UNKNOWN);
  }

  static LaunchInfo withRankOnly(String source, int rank) {
    return new LaunchInfo(
        source, rank, UNKNOWN, Optional.empty(), Optional.empty(), Optional.empty());
  }

  private LaunchInfo numbered(int itsRank, int itsSize) {
    return new LaunchInfo(source, itsRank, itsSize, localJob, defaultRendezvous, ambiguity);
  }
}
