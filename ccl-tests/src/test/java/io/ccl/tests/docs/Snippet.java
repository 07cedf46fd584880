package io.ccl.tests.docs;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A fenced block of Java in a page, and the comment directly above it, if it has one of these:
 *
 * <pre>
 * &lt;!-- given: int steps; float[] compute() { return null; } --&gt;   members that it may use
 * &lt;!-- from: examples/AllReduce.java --&gt;                          the file that it quotes
 * &lt;!-- outline: path/to/Type.java --&gt;                            the file whose declarations it lists
 * </pre>
 *
 * @param line where the fence is, from 1
 */
record Snippet(int line, String code, String given, String from, String outline) {
  private static final Pattern DIRECTIVE = Pattern.compile("<!--\\s*(given|from|outline):(.*)-->");
  private static final Pattern IMPORT = Pattern.compile("(?m)^\\s*import [^;]*;");
  private static final String IMPORTS =
      "import io.ccl.*; import io.ccl.spi.*; import java.lang.foreign.*; import java.nio.*;"
          + " import java.nio.file.*; import java.time.*; import java.util.*;"
          + " import java.util.concurrent.*; import java.util.function.*;";
  private static final String COMMON =
      "Communicator world; CclOptions options; int rank, size, root; long count, tag;"
          + " DeviceBuffer<Float> data, in, out, residual; List<DeviceBuffer<Float>> gradients;"
          + " float[] gradient;";

  static List<Snippet> in(String page) {
    List<String> lines = page.lines().toList();
    List<Snippet> snippets = new ArrayList<>();
    for (int at = 0; at < lines.size(); at++) {
      if (lines.get(at).strip().equals("```java")) {
        int end = at + 1;
        while (!lines.get(end).strip().equals("```")) {
          end++;
        }
        int above = at - 1;
        while (above > 0 && lines.get(above).isBlank()) {
          above--;
        }
        Matcher directive = DIRECTIVE.matcher(above < 0 ? "" : lines.get(above).strip());
        String kind = directive.matches() ? directive.group(1) : "";
        snippets.add(
            new Snippet(
                at + 1,
                String.join("\n", lines.subList(at + 1, end)),
                kind.equals("given") ? directive.group(2) : "",
                kind.equals("from") ? directive.group(2).strip() : "",
                kind.equals("outline") ? directive.group(2).strip() : ""));
      }
    }
    return snippets;
  }

  /** Returns the block as statements, as members and as a file, with its lines numbered as here. */
  List<String> candidateSources() {
    StringBuilder head = new StringBuilder(IMPORTS);
    IMPORT.matcher(code).results().forEach(each -> head.append(each.group().strip()));
    head.append("class Common {" + COMMON + "} class Given extends Common {" + given + "}");
    head.append("class Block extends Given {");
    String body = "\n".repeat(line) + IMPORT.matcher(code).replaceAll("") + "\n";
    return List.of(
        head + "void statements() throws Exception {" + body + "}}",
        head + body + "}",
        "\n".repeat(line) + code);
  }

  /** Returns whether its lines stand together in a file, indentation and blank lines aside. */
  boolean isExcerptOf(String source) {
    return flatten(source).contains(flatten(code));
  }

  /** Returns its lines that a file lacks. It may have its own Javadoc, and ";" for a body. */
  List<String> declarationsMissingFrom(String source) {
    String lines = flatten(source);
    return code.lines()
        .map(String::strip)
        .filter(each -> !each.isEmpty() && !each.startsWith("/**"))
        .filter(each -> !lines.contains("\n" + each + "\n"))
        .filter(each -> !lines.contains("\n" + each.replace(";", " {") + "\n"))
        .toList();
  }

  private static String flatten(String text) {
    return "\n"
        + String.join(
            "\n", text.lines().map(String::strip).filter(each -> !each.isEmpty()).toList())
        + "\n";
  }
}
