package io.ccl.internal;

import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Names this process's host. */
public final class HostNames {
  private HostNames() {}

  /** Returns the name that the system has. It never asks a name service, which may be slow. */
  public static String ofSystem() {
    String name;
    try {
      name = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    } catch (IOException notLinux) {
      name = "";
    }
    for (String variable : new String[] {"HOSTNAME", "COMPUTERNAME"}) {
      name = name.isEmpty() ? System.getenv().getOrDefault(variable, "") : name;
    }
    return name.isEmpty() ? "localhost" : name;
  }

  /** Returns the name under which a link table lists a rank's host. */
  public static String inLinkTable(Settings settings, int jobRank) {
    // Ranks that are threads share one setting, which may list a host for each.
    String[] names = settings.text("host.id").orElseGet(HostNames::ofSystem).split(",", -1);
    return names[jobRank < names.length ? jobRank : 0]
        .strip()
        .toLowerCase(Locale.ROOT)
        .replaceAll("[^a-z0-9.:/_-]", "_");
  }
}
