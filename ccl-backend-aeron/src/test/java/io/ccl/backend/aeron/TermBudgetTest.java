package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class TermBudgetTest {
  private static final int KIB = 1 << 10;
  private static final long MIB = 1 << 20;

  @Test
  void termsShrinkUntilFourRanksFitInADockerContainer() {
    assertEquals(128 * KIB, TermBudget.termBytes(MediaType.IPC, ranks(4, 0, 64 * MIB), _ -> 0));
    assertEquals(64 * KIB, TermBudget.termBytes(MediaType.UDP, ranks(4, 0, 64 * MIB), _ -> 0));
  }

  @Test
  void ampleSpaceGivesTheFastestTerms() {
    assertEquals(
        MediaType.UDP.bestTermBytes(),
        TermBudget.termBytes(MediaType.UDP, ranks(4, 0, 9000 * MIB), _ -> 0));
  }

  @Test
  void theTightestHostDecides() {
    List<HostProbe> probes =
        List.of(ranks(1, 0, 9000 * MIB).getFirst(), ranks(1, 0, 16 * MIB).getFirst());

    assertEquals(256 * KIB, TermBudget.termBytes(MediaType.UDP, probes, rank -> rank));
  }

  @Test
  void aRefusalSaysWhatIsNeededWhatIsFreeAndWhere() {
    CclException refusal =
        assertThrows(
            CclException.class,
            () -> TermBudget.termBytes(MediaType.IPC, ranks(8, 0, 64 * MIB), _ -> 0));

    assertEquals(
        "aeron-ipc needs 110 MiB in /shm for the 8 ranks of one host, but 64 MiB are free;"
            + " enlarge it (docker run --shm-size), or set CCL_SHM_DIR",
        refusal.getMessage());
  }

  @Test
  void aTermLengthThatWasAskedForIsGivenOrRefused() {
    assertEquals(
        8192 * KIB, TermBudget.termBytes(MediaType.IPC, ranks(2, 8192 * KIB, 128 * MIB), _ -> 0));
    assertThrows(
        CclException.class,
        () -> TermBudget.termBytes(MediaType.IPC, ranks(2, 8192 * KIB, 64 * MIB), _ -> 0));
  }

  private static List<HostProbe> ranks(int count, int termBytes, long freeBytes) {
    return Collections.nCopies(count, new HostProbe(true, false, termBytes, freeBytes, "/shm"));
  }
}
