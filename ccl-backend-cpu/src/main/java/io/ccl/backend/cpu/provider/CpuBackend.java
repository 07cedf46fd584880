package io.ccl.backend.cpu.provider;

import io.ccl.backend.cpu.system.DescriptorRetry;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The backend {@code cpu}: host memory, and ranks of one host as threads or processes. */
public final class CpuBackend implements Backend {
  private static final String LEND = "shm.lend";

  /** For {@link java.util.ServiceLoader}. */
  public CpuBackend() {}

  @Override
  public String name() {
    return "cpu";
  }

  @Override
  public Set<String> settingNames() {
    return Set.of(LEND);
  }

  @Override
  public List<String> describe(Settings settings) {
    Path directory = directory(settings);
    return List.of(
        "shared memory in "
            + directory
            + ", "
            + (directory.toFile().getUsableSpace() >> 20)
            + " MiB free");
  }

  @Override
  public boolean supportsTls() {
    return true; // No data leaves the host, so there is nothing to encrypt.
  }

  @Override
  public RankBackend open(RankContext context) {
    Settings settings = context.settings();
    return new CpuRank(
        directory(settings), settings.flag(LEND, true), DescriptorRetry.maxWait(settings));
  }

  private static Path directory(Settings settings) {
    return Path.of(
        settings
            .text("shm.dir")
            .orElseGet(
                () ->
                    Files.isDirectory(Path.of("/dev/shm"))
                        ? "/dev/shm"
                        : System.getProperty("java.io.tmpdir")));
  }
}
