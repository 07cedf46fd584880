package io.ccl.cli.launch;

import io.ccl.spi.Backend;
import java.io.IOException;
import java.io.InputStream;
import java.lang.module.FindException;
import java.lang.module.ModuleFinder;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Looks into a program's class path or module path, without loading anything from it. */
public final class UserPaths {
  private UserPaths() {}

  /** Splits a class path, and replaces each {@code folder/*} by the jars in it. */
  public static List<Path> expand(String classPath) throws IOException {
    List<Path> entries = new ArrayList<>();
    for (Path entry : Libraries.split(classPath)) {
      Path folder = entry.resolveSibling(".");
      if (!entry.endsWith("*") || !Files.isDirectory(folder)) {
        entries.add(entry);
        continue;
      }
      List<Path> jars = new ArrayList<>();
      try (DirectoryStream<Path> found = Files.newDirectoryStream(folder, "*.{jar,JAR}")) {
        found.forEach(jars::add);
      }
      jars.sort(null);
      entries.addAll(jars);
    }
    return entries;
  }

  /** Returns whether a class path holds a class. */
  public static boolean hasClass(List<Path> classPath, String name) throws IOException {
    try (URLClassLoader loader = loader(classPath)) {
      return loader.findResource(classFile(name)) != null;
    }
  }

  /** Returns the resource name of a class's class file. */
  public static String classFile(String name) {
    return name.replace('.', '/') + ".class";
  }

  /** Returns whether either path registers a backend that is not one of ccl's own. */
  public static boolean haveForeignBackend(List<Path> classPath, List<Path> modulePath)
      throws IOException {
    List<String> providers = new ArrayList<>();
    String service = Backend.class.getName();
    try (URLClassLoader loader = loader(classPath)) {
      for (URL file : Collections.list(loader.findResources("META-INF/services/" + service))) {
        try (InputStream in = file.openStream()) {
          new String(in.readAllBytes(), StandardCharsets.UTF_8)
              .lines()
              .forEach(line -> providers.add(line.split("#", 2)[0].strip()));
        }
      }
    }
    try {
      ModuleFinder.of(modulePath.toArray(Path[]::new)).findAll().stream()
          .flatMap(module -> module.descriptor().provides().stream())
          .filter(provides -> provides.service().equals(service))
          .forEach(provides -> providers.addAll(provides.providers()));
    } catch (FindException reportedWithTheProgram) {
      return true;
    }
    return providers.stream()
        .anyMatch(name -> !name.isEmpty() && !name.startsWith("io.ccl.backend."));
  }

  private static URLClassLoader loader(List<Path> classPath) throws IOException {
    URL[] urls = new URL[classPath.size()];
    for (int i = 0; i < urls.length; i++) {
      urls[i] = classPath.get(i).toUri().toURL();
    }
    return new URLClassLoader(urls, null);
  }
}
