package io.ccl.cli.launch;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Finds programs on the PATH. */
final class Executables {
  private Executables() {}

  static Optional<String> find(String name) {
    for (Path folder : Libraries.split(System.getenv().getOrDefault("PATH", ""))) {
      if (Files.isExecutable(folder.resolve(name))) {
        return Optional.of(folder.resolve(name).toString());
      }
    }
    return Optional.empty();
  }
}
