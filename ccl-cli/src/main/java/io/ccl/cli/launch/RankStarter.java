package io.ccl.cli.launch;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Starts the processes of one attempt, each in one of this node's slots. */
final class RankStarter {
  // These ask a rank's runtime for its files; see Attempt.Rank.
  private static final String MARKER_FLAG = "-Dio.ccl.launcher.peerFailureMarker=";
  private static final String MEMBER_FLAG = "-Dio.ccl.launcher.memberFile=";

  /**
   * What all of the processes have in common.
   *
   * @param prefixes the words before {@code java}, for each slot
   * @param firstRank the rank of slot 0
   * @param attempt the number of restarts so far
   */
  record Template(
      RankCommand program,
      List<String> jvmFlags,
      List<List<String>> prefixes,
      Map<String, String> environment,
      int firstRank,
      Path directory,
      int attempt) {}

  private final Attempt attempt;
  private final Template template;
  private int started;

  RankStarter(Attempt attempt, Template template) {
    this.attempt = attempt;
    this.template = template;
  }

  int slots() {
    return template.prefixes.size();
  }

  Map<String, String> environment() {
    return template.environment;
  }

  /** Starts a rank, or a newcomer that asks the job for one. Returns null after a stop. */
  Attempt.@Nullable Rank start(int slot, boolean newcomer) throws IOException {
    int rank = template.firstRank + slot;
    String serial = template.attempt + "-" + started++;
    Path marker = template.directory.resolve("peer-failure-" + serial);
    Path member = template.directory.resolve(LocalJob.MEMBER_PREFIX + serial);
    List<String> flags = new ArrayList<>(List.of(MARKER_FLAG + marker, MEMBER_FLAG + member));
    flags.addAll(template.jvmFlags);
    List<String> command = new ArrayList<>(template.prefixes.get(slot));
    command.addAll(template.program.command(flags));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().putAll(template.environment);
    builder.environment().put("CCL_RANK", newcomer ? "new" : Integer.toString(rank));
    builder.redirectInput(rank == 0 && !newcomer ? Redirect.INHERIT : Redirect.PIPE);
    return attempt.start(rank, builder, marker, member);
  }
}
