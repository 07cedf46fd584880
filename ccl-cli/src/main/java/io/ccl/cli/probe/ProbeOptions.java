package io.ccl.cli.probe;

import io.ccl.cli.launch.LaunchOptions;
import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.UsageException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The arguments of {@code ccl probe}, which the launcher checks and each rank reads again. */
final class ProbeOptions {
  @Mixin LaunchOptions launch = new LaunchOptions(1);

  @Option(
      names = "--millis",
      paramLabel = "N",
      description =
          "How long each of a link's three measurements lasts (default: ${DEFAULT-VALUE}).")
  int millis = 200;

  @Option(
      names = "--output",
      paramLabel = "FILE",
      description = "Where rank 0 writes the table (default: ${DEFAULT-VALUE}).")
  Path output = Path.of("ccl-links.txt");

  @Option(names = "--html", paramLabel = "FILE", description = "Also write a page with heat maps.")
  @Nullable Path html;

  void validate() {
    launch.validate();
    UsageException.unless(millis >= 1, "--millis is " + millis + ", but must be 1 or more");
    if (launch.firstRank() == 0) {
      OutputFiles.checkWritable("--output", output);
      OutputFiles.checkWritable("--html", html);
    }
  }
}
