package io.ccl.runtime.bootstrap;

import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.runtime.membership.ControlRanks;
import io.ccl.runtime.membership.Job;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchersTest {
  private static final String TORCHRUN = "RANK=1 WORLD_SIZE=4 MASTER_PORT=29500 ";
  private static final String POD = "RANK=0 WORLD_SIZE=1 MASTER_ADDR=a MASTER_PORT=23456 ";
  private static final String SRUN = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 ";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "PATH=/bin | 0 | 1",
        "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 | 2 | 3",
        "PMI_RANK=1 PMI_SIZE=2 | 1 | 2",
        SRUN + "PMI_RANK=0 PMI_SIZE=1 | 5 | 8",
        SRUN + "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=1 | 1 | 2",
        SRUN + "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 | 2 | 3",
        SRUN + TORCHRUN + "MASTER_ADDR=a | 1 | 4",
        SRUN + "CCL_RANK=0 CCL_WORLD_SIZE=2 | 0 | 2",
        SRUN + "CCL_WORLD_SIZE=1 | 0 | 1",
        "SLURM_PROCID=0 SLURM_NTASKS=8 | 0 | 1",
        POD + "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 | 1 | 2",
        POD + "PMI_RANK=1 PMI_SIZE=2 | 1 | 2",
        POD + SRUN + "| 5 | 8",
        POD + "JOB_COMPLETION_INDEX=3 CCL_WORLD_SIZE=4 | 3 | 4",
        POD + "| 0 | 1",
        "PMI_PORT=a:1 PMI_ID=2 CCL_WORLD_SIZE=3 | 2 | 3",
        "PMI_PORT=a:1 PMI_ID=2 CCL_WORLD_SIZE=1 | 0 | 1",
        "PRTE_LAUNCHED=1 PMIX_RANK=2 CCL_WORLD_SIZE=3 | 2 | 3",
        "PRTE_LAUNCHED=1 PMIX_RANK=2 OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 | 2 | 3",
        "PMIX_RANK=0 PMI_RANK=0 PMI_SIZE=1 | 0 | 1",
        SRUN + "PMIX_RANK=5 | 5 | 8",
        SRUN + "SLURM_PTY_PORT=4000 | 5 | 8",
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=4000 | 0 | 1",
        "RANK=3 | 0 | 1",
        "JOB_COMPLETION_INDEX=3 | 0 | 1",
        "JOB_COMPLETION_INDEX=3 CCL_WORLD_SIZE=4 | 3 | 4"
      })
  void findsRankAndSize(String variables, int rank, int size) {
    LaunchInfo launch = launch(variables);
    assertEquals(List.of(rank, size), List.of(launch.rank(), launch.size()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        TORCHRUN + "MASTER_ADDR=node1 | node1:29501",
        TORCHRUN + "MASTER_ADDR=fd00::1 | \\[fd00::1]:29501",
        SRUN + "SLURM_STEP_NODELIST=gpu[03-05,09],cpu7 | gpu03:2[0-8]...",
        SRUN + "SLURM_STEP_NODELIST=r[2,4]n[10-12] | r2n10:2[0-8]...",
        SRUN + "SLURM_STEP_NODELIST=alpha,beta | alpha:2[0-8]..."
      })
  void findsTheRendezvousOfManyHosts(String variables, String pattern) {
    assertEquals("", launch(variables).rendezvous().orElseThrow().replaceFirst(pattern, ""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "CCL_RANK=1 | Set CCL_WORLD_SIZE",
        "CCL_WORLD_SIZE=2 | Set CCL_RANK",
        "CCL_RENDEZVOUS=a:1 | no launcher gives them",
        "CCL_RANK=2 CCL_WORLD_SIZE=2 | has ranks 0 to 1",
        "CCL_RANK=0 CCL_WORLD_SIZE=16385 | from 1 to 16384",
        "PMI_RANK=x PMI_SIZE=2 | PMI_RANK is \"x\"",
        "JOB_COMPLETION_INDEX=0 CCL_RENDEZVOUS=a:1 | Set CCL_WORLD_SIZE",
        "PMI_PORT=a:1 PMI_ID=0 MPI_LOCALNRANKS=1 | (PMI_ID=0) gives a rank, but not the number",
        "PRTE_LAUNCHED=1 PMIX_RANK=0 | set CCL_WORLD_SIZE",
        "PMIX_RANK=1 | (PMIX_RANK=1)",
        "CCL_STALL_WARNING=soon | CCL_STALL_WARNING",
        "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=1 |"
            + " CCL_RENDEZVOUS"
      })
  void saysWhatIsMissing(String variables, String words) {
    assertSays(
        words,
        assertThrows(
            IllegalArgumentException.class,
            () -> ControlRanks.join(ControlRanks.options(), parse(variables))));
  }

  @Test
  void twentyJobsWithNoRendezvousSetNeverCollide() throws Exception {
    each(
        40,
        i -> {
          String variables =
              "OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2 OMPI_COMM_WORLD_RANK=%d PMIX_NAMESPACE=%d.%d"
                  .formatted(i % 2, ProcessHandle.current().pid(), i / 2);
          try (Job job = ControlRanks.join(ControlRanks.options(), parse(variables))) {
            List<byte[]> parts = job.world().allGather(List.of(0, 1), new byte[] {(byte) i});
            assertArrayEquals(new byte[] {(byte) (i ^ 1)}, parts.get(1 - i % 2));
            job.world().leave();
          }
          return null;
        });
  }

  static LaunchInfo launch(String variables) {
    return LaunchInfo.of(
        ControlRanks.settings(ControlRanks.options().build(), parse(variables)), parse(variables));
  }

  static Map<String, String> parse(String variables) {
    Map<String, String> environment = new HashMap<>();
    for (String each : variables.split(" ", -1)) {
      environment.put(each.substring(0, each.indexOf('=')), each.substring(each.indexOf('=') + 1));
    }
    return environment;
  }
}
