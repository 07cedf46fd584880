package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;
import static io.ccl.cli.Cli.eventually;
import static io.ccl.cli.RunTest.run;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.cli.Cli.Outcome;
import io.ccl.cli.Cli.Running;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ranks that are slow to end. */
class JobEndTest {
  @TempDir Path home;

  @ParameterizedTest
  @CsvSource({"exit, 3", "exception, 1", "cleanup, 3"})
  void theRankThatFailedFirstIsBlamedThoughItEndsLast(String how, int status) throws Exception {
    String errors = new Cli(home).run(run("-np 2", "slow-exit", how)).expect(status).err();
    assertHas(errors, "[0] Exception in thread \"main\" io.ccl.PeerFailed", "ccl: rank 1 (pid ");
    assertFalse(errors.contains("ccl: rank 0"), errors);
  }

  @Test
  void aShutdownHookHasTimeToFinish() throws Exception {
    Outcome outcome = terminate(run("-np 1", "checkpoint", "3000"));
    assertEquals("[0] ready\n[0] saved\n", outcome.out());
    assertEquals("", outcome.err());
  }

  @Test
  void aRankThatOutlastsTheGracePeriodIsKilledAndNamed() throws Exception {
    Outcome outcome = terminate(run("--grace 200ms", "checkpoint", "20000"));
    assertEquals("[0] ready\n", outcome.out());
    assertHas(outcome.err(), "ccl: rank 0 (pid ", "was killed", "0.2 s after SIGTERM", "--grace");
  }

  private Outcome terminate(Object[] command) throws Exception {
    try (Running job = new Cli(home).start(command)) {
      eventually("it is ready", () -> Files.size(job.out()) > 0 || !job.process().isAlive());
      job.process().destroy();
      return job.await().expect(128 + 15);
    }
  }
}
