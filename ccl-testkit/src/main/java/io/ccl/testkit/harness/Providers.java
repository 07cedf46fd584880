package io.ccl.testkit.harness;

import io.ccl.spi.Backend;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** Finds a registered backend. */
public final class Providers {
  // Bounds the loop, because a ServiceLoader may throw for the same provider again and again.
  private static final int MAX_PROVIDERS = 1000;

  private Providers() {}

  public static Backend named(String name) {
    List<Backend> matches = new ArrayList<>();
    List<String> seen = new ArrayList<>();
    Iterator<Backend> providers = ServiceLoader.load(Backend.class).iterator();
    while (seen.size() < MAX_PROVIDERS) {
      try {
        if (!providers.hasNext()) {
          break;
        }
        Backend backend = providers.next();
        seen.add(backend.name());
        if (backend.name().equals(name)) {
          matches.add(backend);
        }
      } catch (ServiceConfigurationError | LinkageError | RuntimeException broken) {
        seen.add("one that failed to load (" + broken.getMessage() + ")");
      }
    }
    if (matches.size() != 1) {
      throw new IllegalArgumentException(
          ("%d backends are named \"%s\" among %s: exactly one must be, by `provides` in"
                  + " module-info.java and by META-INF/services/io.ccl.spi.Backend")
              .formatted(matches.size(), name, seen));
    }
    return matches.getFirst();
  }
}
