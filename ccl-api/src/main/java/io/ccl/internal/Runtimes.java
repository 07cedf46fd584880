package io.ccl.internal;

import io.ccl.CclException;
import java.util.ServiceLoader;

/** Finds the runtime. */
public final class Runtimes {
  private static final String PROVIDER = "io.ccl.runtime.comm.RuntimeProvider";

  private Runtimes() {}

  public static CclRuntime get() {
    Module api = Runtimes.class.getModule();
    ClassLoader loader = Runtimes.class.getClassLoader();
    // Build tools often put the API on the module path and the runtime on the class path, where
    // the qualified export of this package does not reach it.
    if (api.isNamed() && api.getLayer().findModule("io.ccl.runtime").isEmpty()) {
      api.addExports(Runtimes.class.getPackageName(), loader.getUnnamedModule());
    }
    return ServiceLoader.load(CclRuntime.class, loader).findFirst().orElseGet(() -> byName(loader));
  }

  /** Loads the runtime from a fat jar that has the runtime's classes without its service file. */
  private static CclRuntime byName(ClassLoader loader) {
    try {
      return Class.forName(PROVIDER, true, loader)
          .asSubclass(CclRuntime.class)
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new CclException(
          "ccl's runtime is missing: add a backend, such as io.ccl:ccl-backend-cpu, with its"
              + " dependencies. A fat jar must keep their classes and META-INF/services",
          e);
    }
  }
}
