package io.ccl.runtime.comm;

import io.ccl.CclOptions;
import io.ccl.internal.CclRuntime;
import io.ccl.internal.Engine;
import io.ccl.internal.JobStatus;
import io.ccl.runtime.bootstrap.StatusClient;
import io.ccl.runtime.membership.Jobs;
import io.ccl.spi.Settings;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;

/** The runtime, as the API finds it. */
public final class RuntimeProvider implements CclRuntime {
  /** For {@link java.util.ServiceLoader}. */
  public RuntimeProvider() {}

  @Override
  public Engine join(CclOptions options) {
    Map<String, String> environment = System.getenv();
    JobConfig setup = new JobConfig(options, environment);
    RankEngine world =
        RankSession.start(setup, Jobs.join(options, setup.settings, environment, setup.terms()));
    if ((world.size() > 1 || setup.elastic) && setup.exitHook) {
      world.session().leaveOnExit();
    }
    return world;
  }

  @Override
  public JobStatus status(CclOptions options, Duration limit) {
    return StatusClient.ask(Settings.of(options), limit);
  }

  @Override
  public void run(int ranks, CclOptions options, Consumer<Engine> body) {
    new ThreadLauncher(new JobConfig(options, System.getenv()), body).run(ranks);
  }
}
