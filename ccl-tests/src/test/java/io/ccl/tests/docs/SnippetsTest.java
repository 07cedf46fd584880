package io.ccl.tests.docs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Compiles every block of Java in the README and the docs. {@link Snippet} says how. */
class SnippetsTest {
  private static final Path ROOT = Path.of("..");
  private static final Pattern PUBLIC_TYPE =
      Pattern.compile("public (?:final )?(?:class|record|interface) (\\w+)");
  private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();
  private static final StandardJavaFileManager FILES =
      JAVAC.getStandardFileManager(null, null, null);

  @AfterAll
  static void closeFiles() throws IOException {
    FILES.close();
  }

  @TestFactory
  List<DynamicTest> everyBlockCompiles() throws IOException {
    List<Path> pages;
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"));
        Stream<Path> top = Files.list(ROOT)) {
      pages =
          Stream.concat(top, docs)
              .filter(file -> file.toString().endsWith(".md"))
              .sorted()
              .toList();
    }
    List<DynamicTest> tests = new ArrayList<>();
    for (Path page : pages) {
      for (Snippet snippet : Snippet.in(Files.readString(page))) {
        String place = ROOT.relativize(page) + ":" + snippet.line();
        tests.add(dynamicTest(place, () -> assertEquals(List.of(), errors(snippet), place)));
      }
    }
    assertFalse(tests.isEmpty());
    return tests;
  }

  @Test
  void aWrongBlockIsFound() throws IOException {
    List<Snippet> snippets =
        Snippet.in(
            """
            ```java
            world.barrier();
            world.allReduce(data);
            ```
            <!-- from: pom.xml -->
            ```java
            world.barrier();
            ```
            <!-- outline: ccl-api/src/main/java/io/ccl/spi/HostMemory.java -->
            ```java
            public long byteSize();
            public int byteSize();
            ```
            """);
    assertTrue(errors(snippets.get(0)).getFirst().startsWith("line 3: no suitable method"));
    assertEquals(List.of("it is no excerpt of pom.xml"), errors(snippets.get(1)));
    assertEquals(List.of("public int byteSize();"), errors(snippets.get(2)));
  }

  private static List<String> errors(Snippet snippet) throws IOException {
    if (!snippet.from().isEmpty()) {
      boolean quoted = snippet.isExcerptOf(Files.readString(ROOT.resolve(snippet.from())));
      return quoted ? List.of() : List.of("it is no excerpt of " + snippet.from());
    }
    if (!snippet.outline().isEmpty()) {
      return snippet.declarationsMissingFrom(Files.readString(ROOT.resolve(snippet.outline())));
    }
    List<String> candidateSources = snippet.candidateSources();
    for (String source : candidateSources) {
      if (compile(source, false).isEmpty()) {
        return compile(source, true);
      }
    }
    return compile(candidateSources.getFirst(), false);
  }

  private static List<String> compile(String source, boolean beyondSyntax) throws IOException {
    Matcher type = PUBLIC_TYPE.matcher(source);
    URI name = URI.create("page:///" + (type.find() ? type.group(1) : "Main") + ".java");
    DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
    List<String> flags = List.of("-proc:none", "-cp", System.getProperty("java.class.path"));
    JavacTask task =
        (JavacTask)
            JAVAC.getTask(
                null,
                FILES,
                found,
                flags,
                null,
                List.of(SimpleJavaFileObject.forSource(name, source)));
    if (beyondSyntax) {
      task.analyze();
    } else {
      task.parse();
    }
    return found.getDiagnostics().stream()
        .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
        .map(each -> "line " + each.getLineNumber() + ": " + each.getMessage(null))
        .toList();
  }
}
