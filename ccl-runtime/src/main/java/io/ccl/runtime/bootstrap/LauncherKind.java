package io.ccl.runtime.bootstrap;

/** The launchers that ccl knows, in the order in which they usually nest, the innermost first. */
enum LauncherKind {
  TORCHRUN("torchrun", "RANK", "WORLD_SIZE", Daemon.TORCHRUN),
  PRRTE("PRRTE", "PMIX_RANK", "", Daemon.OPEN_MPI),
  OPEN_MPI("Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", Daemon.OPEN_MPI),
  MPICH_PMI_PORT("MPICH with -pmi-port", "PMI_ID", "", Daemon.HYDRA),
  MPICH("MPICH", "PMI_RANK", "PMI_SIZE", Daemon.HYDRA),
  SLURM("Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", Daemon.SLURM),
  OTHER_PMI("a PMI launcher", "PMI_RANK", "PMI_SIZE", Daemon.UNKNOWN),
  OTHER_PMIX("a PMIx launcher", "PMIX_RANK", "", Daemon.UNKNOWN);

  /** The kind of process that starts a launcher's ranks. */
  enum Daemon {
    TORCHRUN,
    OPEN_MPI,
    HYDRA,
    SLURM,
    UNKNOWN
  }

  final String title;
  final String rankVariable;

  /** Empty if the launcher puts no size in the environment. */
  final String sizeVariable;

  final Daemon daemon;

  LauncherKind(String title, String rankVariable, String sizeVariable, Daemon daemon) {
    this.title = title;
    this.rankVariable = rankVariable;
    this.sizeVariable = sizeVariable;
    this.daemon = daemon;
  }

  /** Returns whether this launcher's variables are set, even if they are only inherited. */
  boolean isSetIn(Environment variables) {
    if (!variables.has(rankVariable)) {
      return false;
    }
    // srun's MPI plugins set PMI_RANK or PMIX_RANK too, and mpirun sets PMIX_RANK.
    return switch (this) {
      case TORCHRUN -> variables.has("WORLD_SIZE") && variables.has("MASTER_ADDR");
      case PRRTE ->
          variables.has("PRTE_LAUNCHED")
              && !variables.is("PMIX_RANK", variables.text("OMPI_COMM_WORLD_RANK"));
      case OPEN_MPI -> true;
      case MPICH_PMI_PORT ->
          variables.has("PMI_PORT")
              && (variables.has("MPI_LOCALNRANKS") || !variables.has("PMI_RANK"));
      case MPICH -> variables.has("MPI_LOCALNRANKS") || !SLURM.isSetIn(variables);
      // A batch script has SLURM_PROCID without being part of a step.
      case SLURM -> variables.has("SLURM_STEP_NUM_TASKS");
      case OTHER_PMI ->
          !MPICH.isSetIn(variables)
              && !variables.is("PMI_SIZE", "1")
              && !variables.is("PMI_SIZE", variables.text("SLURM_STEP_NUM_TASKS"));
      case OTHER_PMIX ->
          !variables.has("PRTE_LAUNCHED")
              && !variables.is("PMIX_RANK", variables.text("PMI_RANK"))
              && !OPEN_MPI.isSetIn(variables)
              && !SLURM.isSetIn(variables);
    };
  }

  boolean hasSizeOne(Environment variables) {
    return variables.text(sizeVariable).matches("0*1");
  }

  /** Returns the launcher's name with its variables, for messages. */
  String describe(Environment variables) {
    String size = sizeVariable.isEmpty() ? "" : " " + variables.describe(sizeVariable);
    return title + " (" + variables.describe(rankVariable) + size + ")";
  }
}
