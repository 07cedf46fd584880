package io.ccl.runtime;

import io.ccl.CclOptions;
import io.ccl.internal.CclRuntime;
import io.ccl.internal.Engine;
import io.ccl.runtime.control.Jobs;
import java.util.Map;
import java.util.function.Consumer;

/** The runtime, as the API finds it. */
public final class RuntimeProvider implements CclRuntime {
  /** For {@link java.util.ServiceLoader}. */
  public RuntimeProvider() {}

  @Override
  public Engine join(CclOptions options) {
    Map<String, String> environment = System.getenv();
    Setup setup = new Setup(options, environment);
    RankEngine world = Session.start(setup, Jobs.join(options, setup.settings, environment));
    if (world.size() > 1 && setup.exitHook) {
      world.session().leaveOnExit();
    }
    return world;
  }

  @Override
  public void run(int ranks, CclOptions options, Consumer<Engine> body) {
    new ThreadRun(new Setup(options, System.getenv()), body).run(ranks);
  }
}
