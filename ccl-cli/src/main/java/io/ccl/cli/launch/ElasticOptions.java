package io.ccl.cli.launch;

import io.ccl.cli.support.UsageException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of {@code ccl run} for a job whose ranks come and go. */
public final class ElasticOptions {
  private static final int DEFAULT_REPLACEMENTS = 100;

  @Option(
      names = "--elastic",
      description =
          "Start a new process for each rank that is lost. The program calls reconfigure.")
  private boolean elastic;

  @Option(
      names = "--join",
      description =
          "Add -np ranks to a running job, and replace them as --elastic does. Without"
              + " --rendezvous, that is your one job on this host.")
  private boolean join;

  @Option(
      names = "--min-ranks",
      paramLabel = "N",
      description = "The least size at which the job goes on (default: no rank may stay missing).")
  private @Nullable Integer minRanks;

  @Option(
      names = "--max-ranks",
      paramLabel = "N",
      description = "The greatest size; further newcomers wait as spares (default: no limit).")
  private @Nullable Integer maxRanks;

  @Option(
      names = "--max-replacements",
      paramLabel = "N",
      description = "How many lost ranks this command replaces (default: 100).")
  private @Nullable Integer maxReplacements;

  boolean isOn() {
    return elastic || join;
  }

  boolean joins() {
    return join;
  }

  int maxReplacements() {
    return maxReplacements == null ? DEFAULT_REPLACEMENTS : maxReplacements;
  }

  /** Returns how many processes this launcher must keep running, as its share of the least size. */
  int leastLocalRanks(LaunchOptions launch) {
    if (join) {
      return 0;
    }
    return minRanks == null ? launch.localRanks : Math.ceilDiv(minRanks, launch.nodes);
  }

  void addSettings(Map<String, String> environment) {
    if (isOn()) {
      environment.put("CCL_ELASTIC", "true");
    }
    if (minRanks != null) {
      environment.put("CCL_MIN_RANKS", minRanks.toString());
    }
    if (maxRanks != null) {
      environment.put("CCL_MAX_RANKS", maxRanks.toString());
    }
  }

  void validate(LaunchOptions launch) {
    UsageException.unless(
        isOn() || (minRanks == null && maxRanks == null && maxReplacements == null),
        "--min-ranks, --max-ranks and --max-replacements need --elastic");
    UsageException.unless(
        !join || (minRanks == null && maxRanks == null),
        "--join takes the job's sizes as they are; give --min-ranks and --max-ranks to its first"
            + " ccl run");
    UsageException.unless(
        !join || launch.nodes == 1, "--join takes no --nnodes; run it on each new node");
    UsageException.unless(
        maxReplacements() >= 0,
        "--max-replacements is " + maxReplacements + ", but must be 0 or more");
    int size = launch.worldSize();
    UsageException.unless(
        minRanks == null || (minRanks >= 1 && minRanks <= size),
        "--min-ranks is " + minRanks + ", but must be from 1 to the job's " + size + " ranks");
    UsageException.unless(
        maxRanks == null || (maxRanks >= size && maxRanks <= LaunchOptions.MAX_RANKS),
        "--max-ranks is %d, but must be from the job's %d ranks to %d"
            .formatted(maxRanks, size, LaunchOptions.MAX_RANKS));
    boolean needsToken =
        isOn() && (launch.nodes > 1 || (join && launch.settings().text("rendezvous").isPresent()));
    UsageException.unless(
        !needsToken || launch.settings().text("token").isPresent(),
        "a newcomer proves that it belongs with the job's secret; set CCL_TOKEN");
  }
}
