package io.ccl.runtime.bootstrap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each row has the variables, and the processes above the rank from its parent upwards. */
class NestedLaunchersTest {
  private static final String TORCHRUN =
      "RANK=0 WORLD_SIZE=1 MASTER_ADDR=a MASTER_PORT=1 TORCHELASTIC_RUN_ID=x ";
  private static final String MPI_ONE = "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 ";
  private static final String MPI_TWO = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 ";
  private static final String STEP =
      "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_TASK_PID=999999999 ";
  private static final String PTY = STEP + "SLURM_PTY_PORT=4000 ";
  private static final String BATCH = STEP + "ENVIRONMENT=BATCH SLURM_GTIDS=0 ";
  private static final String SRUN = "slurmstepd: [7.0]";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        TORCHRUN + MPI_TWO + "| bash job.sh, orterun, python3 /bin/torchrun | 1 of 2",
        TORCHRUN + MPI_TWO + "| python3 /bin/torchrun, prted | 0 of 1",
        TORCHRUN + STEP + "| time java, python3 -m torch.distributed.run, " + SRUN + "| 0 of 1",
        MPI_ONE + STEP + "| orted, " + SRUN + "| 0 of 1",
        MPI_ONE + STEP + "| " + SRUN + "| 0 of 4",
        MPI_TWO + STEP + "| sh job.sh, " + SRUN + "| 0 of 4",
        MPI_TWO + STEP + "| unknown-daemon, " + SRUN + "| 1 of 2",
        MPI_ONE + "PMI_RANK=2 PMI_SIZE=3 | hydra_pmi_proxy, mpiexec.hydra, orterun | 2 of 3",
        STEP + "RANK=5 WORLD_SIZE=8 MASTER_ADDR=a MASTER_PORT=1 | " + SRUN + "| 5 of 8",
        PTY + "| bash, " + SRUN + "| 0 of 1",
        PTY + "| sh job.sh, zsh -l, " + SRUN + "| 0 of 1",
        PTY + "PMI_RANK=0 PMI_SIZE=4 | bash --rcfile mine, " + SRUN + "| 0 of 1",
        PTY + "PMIX_RANK=0 | bash | 0 of 1",
        PTY + MPI_ONE + "| unknown-daemon, bash, " + SRUN + "| 0 of 1",
        PTY + "PMI_RANK=1 PMI_SIZE=2 | unknown-daemon, bash, " + SRUN + "| 1 of 2",
        PTY + "| " + SRUN + "| 0 of 4",
        PTY + "| bash -c java, " + SRUN + "| 0 of 4",
        BATCH + "| bash slurm_script, slurmstepd: [8.batch] | 0 of 1",
        BATCH + "| bash /spool/job8/slurm_script | 0 of 1",
        BATCH + "SLURM_STEP_TASKS_PER_NODE=2(x2) | container | 0 of 1",
        BATCH + "SLURM_STEP_TASKS_PER_NODE=1(x4) | container | 0 of 4",
        BATCH + "| bash /spool/job8/slurm_script, " + SRUN + "| 0 of 4"
      })
  void theInnermostLauncherCounts(String variables, String above, String expected) {
    LaunchInfo launch = launch(variables, above);
    assertEquals(expected, launch.rank() + " of " + launch.size());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        TORCHRUN + MPI_TWO + "| container | WORLD_SIZE=1) and Open MPI (OMPI_COMM_WORLD_RANK=1",
        TORCHRUN + STEP + "| python3 mine.py, " + SRUN + "| SLURM_STEP_NUM_TASKS=4",
        MPI_ONE + STEP + "| container | CCL_WORLD_SIZE=1 runs a process alone",
        MPI_ONE + "PRTE_LAUNCHED=1 PMIX_RANK=1 | prte, prte | PRRTE (PMIX_RANK=1)",
        STEP + "SLURM_STEP_NUM_TASKS=1 PMI_RANK=1 PMI_SIZE=2 | flux, " + SRUN + "| PMI_SIZE=2"
      })
  void aDoubtfulWorldOfOneIsRefused(String variables, String above, String words) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> launch(variables, above)).getMessage();
    assertTrue(message.contains(words), message);
  }

  @Test
  void aLauncherThatWasPassedOverIsNamed() {
    String doubt = launch(MPI_TWO + STEP, "container").ambiguity().orElseThrow();
    assertTrue(doubt.contains("not from Slurm (SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4)"), doubt);
  }

  private static LaunchInfo launch(String variables, String above) {
    Map<String, String> environment = new HashMap<>();
    for (String each : variables.strip().split(" ", -1)) {
      environment.put(each.substring(0, each.indexOf('=')), each.substring(each.indexOf('=') + 1));
    }
    List<AncestorProcess> ancestors = new ArrayList<>();
    for (String each : above.split(", ", -1)) {
      List<String> command = List.of(each.split(" ", -1));
      ancestors.add(new AncestorProcess(0, command.getFirst(), command, true));
    }
    Settings settings = Settings.of(CclOptions.builder().build(), Map.of(), environment);
    return LaunchInfo.of(settings, environment, () -> ancestors);
  }
}
