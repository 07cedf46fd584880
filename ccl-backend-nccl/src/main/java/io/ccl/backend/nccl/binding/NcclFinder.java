package io.ccl.backend.nccl.binding;

import io.ccl.CclException;
import io.ccl.backend.nccl.cuda.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Finds NCCL: by setting, on the system's path, in a conda environment or in a pip wheel. */
public final class NcclFinder {
  private static final String NAME = "libnccl.so.2";
  private static final String REMEDY =
      "Install NCCL 2.18 or later (NVIDIA's libnccl2, conda-forge's nccl, or pip's nvidia-nccl-cu12"
          + " or -cu13), or set CCL_NCCL_LIBRARY to its "
          + NAME
          + ". The backend cuda needs no NCCL";

  private NcclFinder() {}

  /**
   * Loads the library that the user chose, or else the first usable one. If there is none, the
   * exception says how to install it.
   */
  public static Nccl find(Optional<String> chosen, Map<String, String> environment) {
    if (chosen.isPresent()) {
      try {
        return new Nccl(NativeLibrary.at(Path.of(chosen.get()), NAME));
      } catch (CclException e) {
        throw new CclException(
            "CCL_NCCL_LIBRARY names no usable NCCL: " + e.getMessage() + ". " + REMEDY, e);
      }
    }
    List<Supplier<NativeLibrary>> candidates = new ArrayList<>();
    NativeLibrary.onSystemPath(NAME).ifPresent(library -> candidates.add(() -> library));
    installed(environment).forEach(file -> candidates.add(() -> NativeLibrary.at(file, NAME)));
    StringBuilder refused = new StringBuilder();
    for (Supplier<NativeLibrary> candidate : candidates) {
      try {
        return new Nccl(candidate.get());
      } catch (CclException e) {
        refused.append(e.getMessage()).append(". ");
      }
    }
    throw new CclException(
        "no usable NCCL was found on the library path, in a conda environment or in a pip wheel. "
            + refused
            + REMEDY);
  }

  /**
   * Returns the installed copies of NCCL: first those of the active environments, then those of
   * other Python installations.
   */
  static List<Path> installed(Map<String, String> environment) {
    Set<Path> prefixes = new LinkedHashSet<>();
    for (String variable : List.of("VIRTUAL_ENV", "CONDA_PREFIX")) {
      prefixes.add(Path.of(environment.getOrDefault(variable, "")));
    }
    for (String folder : environment.getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
      prefixes.add(Path.of(folder).resolve("..").normalize());
    }
    prefixes.add(Path.of(environment.getOrDefault("HOME", ""), ".local"));
    // Skip relative folders: they would load code from the working directory.
    return prefixes.stream()
        .filter(Path::isAbsolute)
        .flatMap(prefix -> candidatesIn(prefix.resolve("lib")).stream())
        .filter(Files::isRegularFile)
        .toList();
  }

  private static List<Path> candidatesIn(Path lib) {
    List<Path> files = new ArrayList<>(List.of(lib.resolve(NAME)));
    try (Stream<Path> entries = Files.list(lib)) {
      entries
          .filter(entry -> entry.getFileName().toString().startsWith("python3"))
          .sorted(Comparator.reverseOrder())
          .flatMap(python -> Stream.of("site-packages", "dist-packages").map(python::resolve))
          .forEach(packages -> files.add(packages.resolve("nvidia/nccl/lib").resolve(NAME)));
      return files;
    } catch (IOException | UncheckedIOException unreadable) {
      return files;
    }
  }
}
