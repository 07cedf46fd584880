package io.ccl.cli.run;

import io.ccl.cli.launch.Libraries;
import io.ccl.cli.launch.RankCommand;
import io.ccl.cli.launch.UserPaths;
import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.lang.module.FindException;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.module.ModuleReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import org.jspecify.annotations.Nullable;

/** Turns each way of naming a program into a command, and refuses one that is not there. */
final class Programs {
  private final @Nullable String givenClassPath;
  private final List<String> args;

  Programs(@Nullable String givenClassPath, List<String> args) {
    this.givenClassPath = givenClassPath;
    this.args = args;
  }

  RankCommand mainClass(String name) throws IOException {
    UsageException.unless(!name.endsWith(".jar"), "put -jar before " + name);
    String path = classPath(".");
    List<Path> entries = UserPaths.expand(path);
    UsageException.unless(
        UserPaths.hasClass(entries, name),
        "there is no class "
            + name
            + " on the class path \""
            + path
            + "\"; give its full name and -cp PATH, or name a .java file");
    return RankCommand.onClassPath(withCcl(entries), List.of(), name, args);
  }

  RankCommand source(Path file, Path classes) throws IOException {
    UsageException.unless(Files.isRegularFile(file), "there is no file " + file);
    List<Path> path = withCcl(UserPaths.expand(classPath("")));
    SourceCompiler.Compiled compiled = SourceCompiler.compile(file, path, classes);
    path.addFirst(classes);
    path.add(compiled.sourceRoot()); // For resources.
    return RankCommand.onClassPath(path, List.of(), compiled.mainClass(), args);
  }

  /** {@code java -jar} would ignore ccl's jars, so the manifest is turned into flags. */
  RankCommand jar(Path file) throws IOException {
    UsageException.unless(Files.isRegularFile(file), "there is no file " + file);
    Attributes manifest = manifest(file);
    String main = manifest.getValue(Attributes.Name.MAIN_CLASS);
    if (main == null) {
      throw new UsageException(file + " names no Main-Class; use -cp " + file + " MainClass");
    }
    List<Path> entries = UserPaths.expand(givenClassPath == null ? "" : givenClassPath);
    entries.addFirst(file);
    UsageException.unless(
        UserPaths.hasClass(entries, main.strip()), file + " lacks its Main-Class, " + main);
    List<String> flags = new ArrayList<>();
    addPackages(flags, "--add-exports", manifest.getValue("Add-Exports"));
    addPackages(flags, "--add-opens", manifest.getValue("Add-Opens"));
    return RankCommand.onClassPath(withCcl(entries), flags, main.strip(), args);
  }

  RankCommand module(String modulePath, String target) throws IOException {
    List<Path> entries = Libraries.split(modulePath);
    String[] parts = target.split("/", 2);
    ModuleReference module;
    try {
      module = ModuleFinder.of(entries.toArray(Path[]::new)).find(parts[0]).orElse(null);
    } catch (FindException e) {
      throw new UsageException(
          "the module path \"" + modulePath + "\" is unusable: " + e.getMessage());
    }
    if (module == null) {
      throw new UsageException(
          "there is no module " + parts[0] + " on the path \"" + modulePath + "\"");
    }
    String main = parts.length == 2 ? parts[1] : module.descriptor().mainClass().orElse(null);
    if (main == null) {
      throw new UsageException(
          "module " + target + " names no main class; use -m " + target + "/CLASS");
    }
    try (ModuleReader reader = module.open()) {
      UsageException.unless(
          reader.find(UserPaths.classFile(main)).isPresent(),
          "there is no class " + main + " in module " + parts[0] + "; give its full name");
    }
    List<String> flags = givenClassPath == null ? List.of() : List.of("-cp", givenClassPath);
    return RankCommand.onModulePath(withCcl(entries), flags, target, args);
  }

  /** Returns whether the program may bring a backend that the launcher knows nothing of. */
  boolean bringsBackend(List<String> jar, @Nullable String modulePath) throws IOException {
    List<Path> entries = UserPaths.expand(classPath("."));
    if (!jar.isEmpty()) {
      entries.add(Path.of(jar.getFirst()));
    }
    return UserPaths.haveForeignBackend(
        entries, Libraries.split(modulePath == null ? "" : modulePath));
  }

  private String classPath(String fallback) {
    return givenClassPath != null
        ? givenClassPath
        : System.getenv().getOrDefault("CLASSPATH", fallback);
  }

  /** The program's own versions of libraries come first. */
  private static List<Path> withCcl(List<Path> entries) {
    List<Path> all = new ArrayList<>(entries);
    all.addAll(Libraries.forPrograms());
    return all;
  }

  private static Attributes manifest(Path file) {
    try (JarFile jar = new JarFile(file.toFile())) {
      Manifest manifest = jar.getManifest();
      return manifest == null ? new Attributes() : manifest.getMainAttributes();
    } catch (IOException e) {
      throw new UsageException(file + " is not a jar: " + e.getMessage());
    }
  }

  private static void addPackages(List<String> flags, String flag, @Nullable String packages) {
    if (packages != null && !packages.isBlank()) {
      for (String name : packages.strip().split("\\s+", -1)) {
        flags.add(flag + "=" + name + "=ALL-UNNAMED");
      }
    }
  }
}
