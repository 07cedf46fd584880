package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The backends on the path, by name. If one fails to load, the others still work. */
final class Backends {
  /** The backend that serves within a host when none is named. */
  static final String LOCAL = "cpu";

  // A broken services file can fail forever at the same place.
  private static final int MAX_PROBLEMS = 32;

  /**
   * The bundled backends are also looked for by class name, since a fat jar keeps only one service
   * file unless told to merge.
   */
  private static final List<String> OWN_CLASSES =
      List.of(
          "io.ccl.backend.cpu.provider.CpuBackend",
          "io.ccl.backend.tcp.TcpBackend",
          "io.ccl.backend.aeron.AeronIpcBackend",
          "io.ccl.backend.aeron.AeronUdpBackend",
          "io.ccl.backend.ucx.UcxBackend",
          "io.ccl.backend.nccl.provider.CudaBackend",
          "io.ccl.backend.nccl.provider.NcclBackend");

  private static final String FAT_JAR_HINT =
      ". In a fat jar, a backend that is not ccl's own is found only if the files in"
          + " META-INF/services were merged";

  private final Map<String, List<Backend>> byName = new TreeMap<>();
  private final List<String> problems = new ArrayList<>();

  Backends(CclOptions options) {
    Set<Class<?>> seen = new HashSet<>();
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    load(Backend.class.getClassLoader(), seen);
    if (context != null && !context.equals(Backend.class.getClassLoader())) {
      load(context, seen);
    }
    options
        .backendInstance()
        .ifPresent(backend -> byName.put(normal(backend.name()), List.of(backend)));
  }

  private void load(ClassLoader loader, Set<Class<?>> seen) {
    loadListed(loader, seen);
    for (String name : OWN_CLASSES) {
      loadUnlisted(name, loader, seen);
    }
  }

  private void loadListed(ClassLoader loader, Set<Class<?>> seen) {
    Iterator<Backend> providers = ServiceLoader.load(Backend.class, loader).iterator();
    while (problems.size() < MAX_PROBLEMS) {
      try {
        if (!providers.hasNext()) {
          return;
        }
        add(providers.next(), seen);
      } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
        report(e.getCause() == null ? e.toString() : e.getMessage() + " (" + e.getCause() + ")");
      }
    }
  }

  private void loadUnlisted(String name, ClassLoader loader, Set<Class<?>> seen) {
    try {
      Class<?> type = Class.forName(name, false, loader);
      // A named module declares its own providers. A class that implements another loader's copy of
      // the SPI is of no use here.
      if (!seen.contains(type)
          && !type.getModule().isNamed()
          && Backend.class.isAssignableFrom(type)) {
        add(type.asSubclass(Backend.class).getConstructor().newInstance(), seen);
      }
    } catch (ClassNotFoundException absent) {
      // The program does not have this backend.
    } catch (ReflectiveOperationException | LinkageError e) {
      if (problems.stream().noneMatch(problem -> problem.contains(name))) {
        report(name + " (" + (e.getCause() == null ? e : e.getCause()) + ")");
      }
    }
  }

  private void add(Backend backend, Set<Class<?>> seen) {
    if (seen.add(backend.getClass())) {
      byName.computeIfAbsent(normal(backend.name()), _ -> new ArrayList<>()).add(backend);
    }
  }

  private void report(String problem) {
    if (!problems.contains(problem)) {
      System.getLogger("io.ccl")
          .log(System.Logger.Level.WARNING, "A backend failed to load: " + problem);
    }
    problems.add(problem);
  }

  static String normal(String name) {
    return name.strip().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Returns the backend for a job that names none. */
  String defaultName() {
    return byName.size() == 1 ? byName.keySet().iterator().next() : LOCAL;
  }

  Set<String> settingNames() {
    return byName.values().stream()
        .flatMap(List::stream)
        .flatMap(backend -> backend.settingNames().stream())
        .collect(Collectors.toSet());
  }

  /** Returns a backend that can run here, or says why there is none of that name. */
  Backend get(String name, String setting, Settings settings) {
    List<Backend> found = byName.get(name);
    if (found == null) {
      String takes =
          byName.isEmpty()
              ? "a backend on the path, and there is none: add io.ccl:ccl-backend-cpu"
              : "one of the backends on the path: " + String.join(", ", byName.keySet());
      String failed =
          problems.isEmpty() ? FAT_JAR_HINT : ". A backend failed to load: " + problems.getFirst();
      throw settings.text(setting).isPresent()
          ? settings.invalid(setting, takes + failed)
          : new CclException(
              "this job needs the backend "
                  + name
                  + ": add io.ccl:ccl-backend-"
                  + name
                  + ", or set "
                  + Settings.variable(setting)
                  + " to "
                  + takes
                  + failed);
    }
    if (found.size() > 1) {
      throw new CclException(
          "several backends are named "
              + name
              + ": "
              + found.stream()
                  .map(backend -> backend.getClass().getName())
                  .collect(Collectors.joining(" and "))
              + ". Leave one of them on the path");
    }
    Optional<String> missing = found.getFirst().whyUnavailable(settings);
    if (missing.isPresent()) {
      throw new CclException("the backend " + name + " cannot run here: " + missing.get());
    }
    return found.getFirst();
  }
}
