package io.ccl.runtime.bootstrap;

import io.ccl.runtime.bootstrap.LauncherKind.Daemon;
import io.ccl.runtime.trace.Stamps;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Reads the variables of the launcher that started this process. */
final class LauncherDetector {
  private final Environment variables;
  private final Supplier<List<AncestorProcess>> ancestors;

  LauncherDetector(Map<String, String> environment, Supplier<List<AncestorProcess>> ancestors) {
    this.variables = new Environment(environment);
    this.ancestors = ancestors;
  }

  /**
   * Returns what the innermost launcher says.
   *
   * @param givenSize CCL_WORLD_SIZE, which some launchers need
   */
  Optional<LaunchInfo> detect(Optional<Integer> givenSize) {
    NestedLaunchers nesting = new NestedLaunchers(variables, ancestors);
    Optional<LauncherKind> innermost = nesting.innermost();
    if (innermost.isEmpty()) {
      return variables.has("JOB_COMPLETION_INDEX")
          ? Optional.of(
              LaunchInfo.withRankOnly("Kubernetes", variables.rank("JOB_COMPLETION_INDEX")))
          : Optional.empty();
    }
    LauncherKind launcher = innermost.get();
    int size =
        launcher.sizeVariable.isEmpty()
            ? givenSize.orElseThrow(() -> noSize(launcher))
            : variables.size(launcher.sizeVariable);
    return Optional.of(
        new LaunchInfo(
            launcher.title,
            variables.rank(launcher.rankVariable),
            size,
            localJob(launcher, Integer.toString(size)),
            defaultRendezvous(launcher),
            nesting.ambiguity(launcher)));
  }

  private Optional<String> localJob(LauncherKind launcher, String size) {
    return switch (launcher) {
      case TORCHRUN ->
          variables.is("LOCAL_WORLD_SIZE", size)
              ? name("torchrun", masterPort() + variables.text("TORCHELASTIC_RUN_ID"))
              : Optional.empty();
      case OPEN_MPI -> {
        String job = variables.text("PMIX_NAMESPACE") + variables.text("PMIX_SERVER_TMPDIR");
        yield variables.is("OMPI_COMM_WORLD_LOCAL_SIZE", size)
            ? name("openmpi", job.isEmpty() ? pidOf(Daemon.OPEN_MPI) : job)
            : Optional.empty();
      }
      case MPICH, MPICH_PMI_PORT ->
          variables.is("MPI_LOCALNRANKS", size)
              ? name("mpich", pidOf(Daemon.HYDRA))
              : Optional.empty();
      case SLURM ->
          variables.is("SLURM_STEP_NUM_NODES", "1")
              ? name("slurm", SlurmStep.of(variables).id())
              : Optional.empty();
      case PRRTE, OTHER_PMI, OTHER_PMIX -> Optional.empty();
    };
  }

  private Optional<DefaultRendezvous> defaultRendezvous(LauncherKind launcher) {
    if (launcher == LauncherKind.TORCHRUN) {
      return Optional.of(new DefaultRendezvous.Master(variables.text("MASTER_ADDR"), masterPort()));
    }
    return launcher == LauncherKind.SLURM && variables.has("SLURM_STEP_NODELIST")
        ? Optional.of(SlurmStep.of(variables))
        : Optional.empty();
  }

  private int masterPort() {
    return variables.number("MASTER_PORT", 1, Addresses.LAST_PORT);
  }

  private static Optional<String> name(String launcher, String job) {
    return Optional.of(launcher + "-" + Long.toHexString(Stamps.mix(0, job)));
  }

  /** Returns the id of the nearest such daemon, or else of the parent. */
  private String pidOf(Daemon daemon) {
    List<AncestorProcess> above = ancestors.get();
    for (AncestorProcess ancestor : above) {
      if (ancestor.daemon() == daemon) {
        return Long.toString(ancestor.pid());
      }
    }
    return above.isEmpty() ? "0" : Long.toString(above.getFirst().pid());
  }

  private IllegalArgumentException noSize(LauncherKind launcher) {
    return new IllegalArgumentException(
        (launcher.describe(variables) + " gives a rank, but not the number of ranks; set")
            + " CCL_WORLD_SIZE to that number, or to 1 to run this process alone");
  }
}
