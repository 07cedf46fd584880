package io.ccl.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.ReduceOp;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.testkit.TestBackends;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Backend providers that are missing, throw or share a name do not affect the others on the class
 * path.
 */
public class ProvidersTest {
  private ClassLoader before;
  private URLClassLoader loader;

  /** A backend that works. */
  public static class Working implements Backend {
    @Override
    public String name() {
      return "sound";
    }

    @Override
    public RankBackend open(RankContext context) {
      return new FlawedBackend(null).open(context);
    }
  }

  /** Throws while it is constructed. */
  public static class Unloadable extends Working {
    public Unloadable() {
      throw new UnsatisfiedLinkError("no libwidget on the library path");
    }
  }

  /** Throws when it is asked its name. */
  public static class Nameless extends Working {
    @Override
    public String name() {
      throw new IllegalStateException("no name today");
    }
  }

  /** Has the same name as {@link OtherSameName}. */
  public static class SameName extends Working {
    @Override
    public String name() {
      return "twin";
    }
  }

  /** Has the same name as {@link SameName}. */
  public static class OtherSameName extends SameName {}

  @BeforeEach
  void register(@TempDir Path folder) throws IOException {
    Files.write(
        Files.createDirectories(folder.resolve("META-INF/services"))
            .resolve(Backend.class.getName()),
        List.of(
            Unloadable.class.getName(),
            "com.example.Missing",
            Nameless.class.getName(),
            SameName.class.getName(),
            OtherSameName.class.getName(),
            Working.class.getName()));
    before = Thread.currentThread().getContextClassLoader();
    loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, before);
    Thread.currentThread().setContextClassLoader(loader);
  }

  @AfterEach
  void restore() throws IOException {
    Thread.currentThread().setContextClassLoader(before);
    loader.close();
  }

  @Test
  void workingProvidersStayUsable() {
    for (String name : List.of("cpu", "sound")) {
      run(name);
      assertEquals(name, TestBackends.named(name).name());
    }
  }

  @Test
  void askingForOneThatDidNotLoadGivesTheCause() {
    String message = assertThrows(RuntimeException.class, () -> run("widget")).getMessage();
    assertTrue(message.contains("\"widget\"") && message.contains("cpu, sound"), message);
    assertTrue(message.contains("Unloadable") && message.contains("no libwidget"), message);
  }

  @Test
  void aSharedNameIsRefusedWithBothClasses() {
    String message = assertThrows(RuntimeException.class, () -> run("twin")).getMessage();
    assertTrue(
        message.contains(SameName.class.getName())
            && message.contains(OtherSameName.class.getName()),
        message);
    assertThrows(IllegalArgumentException.class, () -> TestBackends.named("twin"));
  }

  private static void run(String backend) {
    Ccl.run(
        2,
        CclOptions.builder().backend(backend).build(),
        world -> {
          assertEquals(backend, world.backend());
          assertEquals(3, world.allReduce(world.rank() + 1, ReduceOp.SUM));
        });
  }
}
