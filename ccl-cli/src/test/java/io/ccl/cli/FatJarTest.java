package io.ccl.cli;

import static io.ccl.cli.Cli.assertHas;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * All of ccl's classes with the service files of one module, or of none. This module has the test
 * since it alone depends on every backend.
 */
public class FatJarTest {
  /** Says which backend a job gets, and which it could have had. */
  public static final class Probe implements Supplier<String> {
    @Override
    public String get() {
      AtomicReference<String> backend = new AtomicReference<>();
      Ccl.run(2, world -> backend.set(world.backend()));
      CclOptions absent = CclOptions.builder().backend("absent").build();
      return backend.get()
          + " "
          + assertThrows(IllegalArgumentException.class, () -> Ccl.run(1, absent, _ -> {}))
              .getMessage();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "backend-cpu",
        "backend-tcp",
        "backend-aeron",
        "backend-ucx",
        "backend-nccl",
        "none"
      })
  void itBehavesAsSeparateJarsDo(String winner) throws Exception {
    String separate = probe(_ -> true);
    String fat =
        probe(
            file ->
                file.contains("/ccl-" + winner)
                    || (file.endsWith("CclRuntime") && !winner.equals("none")));
    assertEquals(separate, fat);
    assertHas(fat, "cpu CCL_BACKEND", "aeron-ipc, aeron-udp, cpu, cuda, nccl, tcp");
    assertHas(fat, "META-INF/services");
  }

  private static String probe(Predicate<String> keepsServiceFile) throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(":", -1)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader =
        new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader()) {
          @Override
          public Enumeration<URL> findResources(String name) throws IOException {
            List<URL> files = Collections.list(super.findResources(name));
            files.removeIf(file -> !keepsServiceFile.test(file.toString()));
            return Collections.enumeration(files);
          }
        }) {
      Thread.currentThread().setContextClassLoader(loader);
      Object probe = loader.loadClass(Probe.class.getName()).getConstructor().newInstance();
      return String.valueOf(((Supplier<?>) probe).get());
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }
}
