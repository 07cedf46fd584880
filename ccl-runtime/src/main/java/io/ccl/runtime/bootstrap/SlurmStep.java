package io.ccl.runtime.bootstrap;

import io.ccl.runtime.bootstrap.LauncherKind.Daemon;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * The tasks that one {@code srun} has started.
 *
 * @param id the job id and the step id, with a dot between
 * @param nodeList its nodes, sorted, in Slurm's notation
 * @param ownNode Slurm's name for this node
 * @param reordered whether Slurm says that task 0 may be on any of the nodes
 */
record SlurmStep(String id, String nodeList, String ownNode, boolean reordered)
    implements DefaultRendezvous {
  static SlurmStep of(Environment variables) {
    return new SlurmStep(
        variables.text("SLURM_JOB_ID") + "." + variables.text("SLURM_STEP_ID"),
        variables.text("SLURM_STEP_NODELIST"),
        variables.text("SLURMD_NODENAME"),
        variables.has("SLURM_HET_SIZE")
            || variables.text("SLURM_DISTRIBUTION").startsWith("arbitrary"));
  }

  /**
   * Returns whether this process has a step's variables although the step's other tasks do not run
   * its program: it was typed into the shell of {@code srun --pty}, or is part of a batch script
   * that was submitted from a step. Both count as task 0.
   */
  static boolean isInherited(Environment variables, Supplier<List<AncestorProcess>> ancestors) {
    if (!variables.is("SLURM_PROCID", "0")) {
      return false;
    }
    List<AncestorProcess> above = ancestors.get();
    return isBatchScript(variables, above) || isInTerminal(variables, above);
  }

  @Override
  public String describe() {
    return NodeList.expand(nodeList).getFirst() + ":" + JobPorts.of(id).getFirst();
  }

  private static boolean isBatchScript(Environment variables, List<AncestorProcess> above) {
    if (!above.isEmpty() && above.getLast().daemon() == Daemon.SLURM) {
      return above.getLast().title().contains(".batch");
    }
    // The daemon is hidden, by a container or by /proc's hidepid. A batch script is one task.
    if (!variables.is("ENVIRONMENT", "BATCH") || !variables.is("SLURM_GTIDS", "0")) {
      return false;
    }
    String counts = variables.text("SLURM_STEP_TASKS_PER_NODE");
    boolean noNodeHasOneTask =
        !counts.isEmpty()
            && !variables.has("SLURM_HET_SIZE")
            && !("," + counts + ",").replace('(', ',').contains(",1,");
    return noNodeHasOneTask || above.stream().anyMatch(each -> each.runs("slurm_script"));
  }

  /**
   * Returns whether this process was started from the shell of {@code srun --pty}. SLURM_PTY_PORT
   * alone does not show that: {@code srun --pty java} sets it too, and a nested srun inherits it.
   */
  private static boolean isInTerminal(Environment variables, List<AncestorProcess> above) {
    if (!variables.has("SLURM_PTY_PORT")) {
      return false;
    }
    String pid = variables.text("SLURM_TASK_PID");
    if (!pid.matches("[0-9]{1,18}")) {
      // srun sets SLURM_TASK_PID for every task, so this process is not one.
      return true;
    }
    // Check the task too, since it is no longer an ancestor of a detached process.
    Optional<AncestorProcess> task = ProcessHandle.of(Long.parseLong(pid)).map(AncestorProcess::of);
    return above.stream().anyMatch(AncestorProcess::isInteractiveShell)
        || task.filter(AncestorProcess::isInteractiveShell).isPresent();
  }
}
