package io.ccl.cli.doctor;

import static io.ccl.cli.Cli.assertHas;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.ccl.cli.Cli;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
  @TempDir Path home;

  @Test
  void aHealthyMachinePassesAndSecretsStaySecret() throws Exception {
    Cli cli = new Cli(home).with("CCL_TOKEN", "hush-hush");
    String report =
        cli.run("doctor", "--backend", "TCP", "-J-Dccl.token=hush-hush").expect(0).out();
    assertHas(report, "JDK 2", "vectors of", "CCL_TOKEN is set", "tcp passed", "No problems.");
    assertFalse(report.contains("hush-hush"));
  }

  @Test
  void everyProblemIsNamedWithItsRemedy() throws Exception {
    Cli cli = new Cli(home).with("CCL_SHM_DIR", "nowhere").with("CCL_TIMEOUT", "soon");
    assertHas(
        cli.run("doctor", "-J-XX:TieredStopAtLevel=1").expect(1).out(),
        "the optimising compiler is off",
        "PROBLEM CCL_TIMEOUT",
        "PROBLEM nowhere is not a directory",
        "remedy: set CCL_SHM_DIR",
        "2 problems.");
  }

  @Test
  void aStockSocketLimitIsOnlyANote() {
    List<String> lines = new ArrayList<>();
    DoctorReport findings = new DoctorReport(lines::add);
    new Machine(findings).socketBuffer("net.core.rmem_max", 212_992);
    assertHas(String.join("\n", lines), "208 KiB", "sysctl -w net.core.rmem_max=");
    assertEquals(0, findings.problems());
  }
}
