package io.ccl.cli.launch;

import io.ccl.cli.support.Refusal;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.TreeSet;

/** Refuses a wrong setting once, rather than leave it to a stack trace from every rank. */
final class SettingsCheck {
  private SettingsCheck() {}

  static void run(LaunchOptions options) {
    Settings settings = options.settings();
    for (String name : List.of("backend", "transport", "network")) {
      Optional<String> asked = settings.text(name);
      if (asked.isPresent()) {
        checkBackend(asked.get());
      }
    }
  }

  private static void checkBackend(String name) {
    TreeSet<String> known = new TreeSet<>();
    for (Backend backend : ServiceLoader.load(Backend.class)) {
      known.add(backend.name());
    }
    Refusal.unless(
        known.contains(name.toLowerCase(Locale.ROOT)),
        "there is no backend \"" + name + "\"; choose from " + String.join(", ", known));
  }
}
