package io.ccl.cli.doctor;

import io.ccl.cli.launch.LaunchOptions;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The arguments of {@code ccl doctor}. */
final class DoctorOptions {
  @Option(
      names = "--backend",
      paramLabel = "NAME",
      description = "Examine only this backend, which must work (default: CCL_BACKEND, or all).")
  @Nullable String backend;

  @Option(
      names = {"-np", "--np"},
      paramLabel = "N",
      description = "Ranks in each self-test (default: 2, but 1 for nccl, which needs a GPU each).")
  @Nullable Integer ranks;

  @Option(names = "-J", paramLabel = "FLAG", description = "A JVM flag, as for ccl run.")
  List<String> jvmFlags = new ArrayList<>();

  LaunchOptions launch(@Nullable String name) {
    return new LaunchOptions(ranks != null ? ranks : "nccl".equals(name) ? 1 : 2, name, jvmFlags);
  }
}
