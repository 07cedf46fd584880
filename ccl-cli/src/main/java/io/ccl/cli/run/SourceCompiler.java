package io.ccl.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import io.ccl.cli.launch.Libraries;
import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compiles a source file once for all ranks, with the files beside it that it uses. */
final class SourceCompiler {
  record Compiled(String mainClass, Path sourceRoot) {}

  private SourceCompiler() {}

  static Compiled compile(Path file, List<Path> classPath, Path classes) throws IOException {
    JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    try (StandardJavaFileManager files = javac.getStandardFileManager(null, null, UTF_8)) {
      Iterable<? extends JavaFileObject> source = files.getJavaFileObjects(file);
      // Errors are reported by the real compilation below.
      JavacTask parser = (JavacTask) javac.getTask(null, files, _ -> {}, null, null, source);
      CompilationUnitTree unit = parser.parse().iterator().next();
      String packageName = unit.getPackageName() == null ? "" : unit.getPackageName().toString();
      Path root = sourceRoot(file, packageName);
      List<String> flags = new ArrayList<>(List.of("-proc:none", "-g", "-Xprefer:source"));
      flags.addAll(List.of("-d", classes.toString(), "-cp", Libraries.join(classPath)));
      if (!Files.exists(root.resolve("module-info.java"))) {
        flags.addAll(List.of("-sourcepath", root.toString()));
      }
      if (unit.getImports().toString().contains("jdk.incubator.vector")) {
        flags.add("--add-modules=jdk.incubator.vector");
      }
      UsageException.unless(
          javac.getTask(null, files, null, flags, null, source).call(), file + " does not compile");
      String main = mainClass(unit, file);
      return new Compiled(packageName.isEmpty() ? main : packageName + "." + main, root);
    }
  }

  /** Returns the class named after the file, or else the first. */
  private static String mainClass(CompilationUnitTree unit, Path file) {
    List<String> names = new ArrayList<>();
    for (Tree declaration : unit.getTypeDecls()) {
      if (declaration instanceof ClassTree type) {
        names.add(type.getSimpleName().toString());
      }
    }
    UsageException.unless(!names.isEmpty(), file + " declares no class and no main method");
    String named = String.valueOf(file.getFileName()).replaceFirst("\\.java$", "");
    return names.contains(named) ? named : names.getFirst();
  }

  private static Path sourceRoot(Path file, String packageName) {
    Path folder = file.toAbsolutePath().normalize().resolveSibling("").normalize();
    Path packagePath = Path.of(packageName.replace('.', '/'));
    if (packageName.isEmpty() || !folder.endsWith(packagePath)) {
      return folder;
    }
    return folder.resolve("../".repeat(packagePath.getNameCount())).normalize();
  }
}
