package io.ccl.cli.status;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.cli.launch.LocalJob;
import io.ccl.cli.support.UsageException;
import io.ccl.internal.JobStatus;
import io.ccl.internal.Runtimes;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code ccl status}. */
@Command(
    description = "Show what each rank of a running job is doing, and which hold the others up.",
    sortOptions = false,
    footer = "%nWith no option, it asks your one job that ccl run has started on this host.")
public final class StatusCommand implements Callable<Integer> {
  private static final Duration ANSWER_TIME = Duration.ofSeconds(2);

  @Option(names = "--pid", paramLabel = "PID", description = "The process id of the job's ccl run.")
  private @Nullable Long pid;

  @Option(
      names = "--rendezvous",
      paramLabel = "PLACE",
      description =
          "An elastic job's rendezvous, or any rank's HOST:PORT from a warning (default:"
              + " CCL_RENDEZVOUS). It needs the job's CCL_TOKEN.")
  private @Nullable String rendezvous;

  @Option(names = "--json", description = "Print JSON in place of a table.")
  private boolean json;

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Override
  public Integer call() throws IOException {
    UsageException.unless(
        pid == null || rendezvous == null, "give --pid or --rendezvous, not both");
    JobStatus status = Runtimes.get().status(job(), ANSWER_TIME);
    spec.commandLine().getOut().println(json ? StatusJson.of(status) : StatusTable.of(status));
    return ExitCode.OK;
  }

  private CclOptions job() throws IOException {
    CclOptions.Builder given = CclOptions.builder();
    if (rendezvous != null) {
      given.rendezvous(rendezvous);
    }
    Settings settings = Settings.of(given.build());
    if (pid == null && settings.text("rendezvous").isPresent()) {
      UsageException.unless(
          settings.text("token").isPresent(),
          "a job answers only one who knows its secret: set CCL_TOKEN, or name no rendezvous to ask"
              + " a job of ccl run on this host");
      return given.build();
    }
    LocalJob job = LocalJob.find(pid, "name one with --pid, or with --rendezvous and CCL_TOKEN");
    String token = job.environment().get("CCL_TOKEN");
    String addresses = job.memberAddresses();
    if (token == null) {
      throw new CclException("the job has no CCL_TOKEN, and so answers nobody");
    }
    if (addresses.isEmpty()) {
      throw new CclException(
          "no process of ccl run "
              + job.pid()
              + " is in a job of several ranks yet: they are"
              + " starting, are still in Ccl.join, or work alone");
    }
    return CclOptions.builder().rendezvous(addresses).setting("token", token).build();
  }
}
