package io.ccl.backend.nccl.cuda;

import io.ccl.CclException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import jcuda.JCudaVersion;
import jcuda.LibUtils;
import jcuda.driver.JCudaDriver;

/**
 * Loads JCuda's native library. By itself, JCuda cannot find it on the module path, and on the
 * class path it loads any file of the right name from the shared temporary folder. So this unpacks
 * it into a private folder, and points {@code java.io.tmpdir} there while JCuda initialises.
 */
final class JCudaLoader {
  private static final String TEMPORARY = "java.io.tmpdir";

  // Static because a JNI library is loaded once for each class loader.
  private static boolean loaded;

  private JCudaLoader() {}

  static void checkPlatform() {
    String platform = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    if (!platform.equals("Linux on amd64")) {
      throw new CclException("the GPU backends need Linux on x86-64, but this is " + platform);
    }
    if (JCudaLoader.class.getClassLoader().getResource(resource()) == null) {
      throw lacksNatives();
    }
  }

  /** Call this only after the driver is loaded: JCuda's initialisation cannot be retried. */
  static synchronized void load() {
    if (loaded) {
      return;
    }
    String temporary = System.getProperty(TEMPORARY);
    try (InputStream library = JCudaLoader.class.getClassLoader().getResourceAsStream(resource())) {
      if (library == null) {
        throw lacksNatives();
      }
      Path folder = Files.createTempDirectory("ccl-jcuda");
      Path file = folder.resolve(fileName());
      try {
        Files.copy(library, file);
        System.setProperty(TEMPORARY, folder.toString());
        MethodHandles.lookup().ensureInitialized(JCudaDriver.class);
      } finally {
        System.setProperty(TEMPORARY, temporary);
        Files.deleteIfExists(file);
        Files.delete(folder);
      }
      loaded = true;
    } catch (IOException | IllegalAccessException | LinkageError e) {
      throw new CclException(
          "JCuda does not load ("
              + String.valueOf(e.getMessage()).lines().findFirst().orElse("")
              + "): java.io.tmpdir, now "
              + temporary
              + ", must be writable and allow programs to run",
          e);
    }
  }

  private static String resource() {
    return "lib/" + fileName();
  }

  private static String fileName() {
    return LibUtils.createLibraryFileName(
        LibUtils.createPlatformLibraryName("JCudaDriver-" + JCudaVersion.get()));
  }

  private static CclException lacksNatives() {
    return new CclException(
        "JCuda's native library is missing: add org.jcuda:jcuda-natives:"
            + JCudaVersion.get()
            + " with the classifier linux-x86_64");
  }
}
