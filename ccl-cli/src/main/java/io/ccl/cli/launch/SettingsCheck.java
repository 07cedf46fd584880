package io.ccl.cli.launch;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.cli.support.Choices;
import io.ccl.cli.support.UsageException;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.logging.Logger;

/** Reports a wrong setting once, in the launcher, instead of as a stack trace on every rank. */
public final class SettingsCheck {
  /** A job that sets only these variables skips the trial run, which would slow its start. */
  private static final Set<String> CHECKED_WITHOUT_RUN =
      Set.of("CCL_BACKEND", "CCL_TOKEN", "CCL_RENDEZVOUS", "CCL_RANK", "CCL_WORLD_SIZE");

  private SettingsCheck() {}

  /** Throws the runtime's own exception if it refuses a setting. */
  public static void run(LaunchOptions options) {
    Settings settings = options.settings();
    for (String name : List.of("backend", "transport", "network")) {
      Optional<String> asked = settings.text(name);
      if (asked.isPresent()) {
        List<String> known = backends().stream().map(Backend::name).toList();
        Choices.named("backend", asked.get(), known, Map.of());
      }
    }
    boolean plain = options.properties().isEmpty();
    for (String variable : System.getenv().keySet()) {
      plain &= !variable.startsWith("CCL_") || CHECKED_WITHOUT_RUN.contains(variable);
    }
    if (!plain) {
      var _ = List.of(settings.timeout(), settings.heartbeatTimeout(), settings.ports());
      options.properties().forEach(System::setProperty);
      tryAWorldOfOne();
    }
  }

  /** Returns the backends on the path, by name. */
  public static List<Backend> backends() {
    return ServiceLoader.load(Backend.class).stream()
        .map(ServiceLoader.Provider::get)
        .sorted((a, b) -> a.name().compareTo(b.name()))
        .toList();
  }

  /** Runs a one-rank job on the CPU backend, since this JVM lacks the flags that others need. */
  private static void tryAWorldOfOne() {
    List<String> typos = new ArrayList<>();
    Logger log = Logger.getLogger("io.ccl");
    log.setUseParentHandlers(false);
    log.setFilter(
        entry -> {
          if (String.valueOf(entry.getMessage()).contains("did you mean")) {
            typos.add(entry.getMessage().replace(" and is ignored", ""));
          }
          return false;
        });
    try {
      Ccl.run(
          1, CclOptions.builder().backend("cpu").transport("cpu").network("cpu").build(), _ -> {});
    } finally {
      log.setFilter(null);
      log.setUseParentHandlers(true);
    }
    UsageException.unless(typos.isEmpty(), String.join(" ", typos));
  }
}
