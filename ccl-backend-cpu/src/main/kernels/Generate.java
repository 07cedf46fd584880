import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes a tile, a scalar and a vector kernel for each row of {@code types.table}. The types whose
 * arrays a communicator takes directly also get a vector kernel for JDK 21.
 *
 * <p>A template is Java with {@code $column$} variables and these lines: {@code #if TRAIT}, {@code
 * #each operator}, {@code #each type}, {@code #end} and {@code #include TEMPLATE | variable=value |
 * ...}.
 */
public final class Generate {
  private static final Pattern VARIABLE = Pattern.compile("\\$(\\w+)\\$");
  private static final String SEPARATOR = " +\\| +";

  private final Path templates;
  private final List<Map<String, String>> operators;
  private final List<Map<String, String>> types;

  private Generate(Path templates) throws IOException {
    this.templates = templates;
    this.operators = table("operators.table");
    this.types = table("types.table");
  }

  /** Takes the folder of the templates and tables, and the root of the generated sources. */
  public static void main(String[] arguments) throws IOException {
    Generate generator = new Generate(Path.of(arguments[0]));
    Path output = Files.createDirectories(Path.of(arguments[1], "io/ccl/backend/cpu/kernel"));
    update(output.resolve("TileKernels.java"), generator.expand("TileKernels", Map.of()));
    for (Map<String, String> type : generator.types) {
      String name = type.get("Type");
      update(output.resolve(name + "Tiles.java"), generator.expand("Tiles", type));
      update(output.resolve(name + "Scalar.java"), generator.expand("Scalar", type));
      if (!type.get("vector").equals("none")) {
        update(output.resolve(name + "Vector.java"), generator.expand(type.get("vector"), type));
      }
      if (List.of("Int32", "Int64", "Float32", "Float64").contains(name)) {
        Map<String, String> row = new HashMap<>(type);
        row.put("TYPE", name.toUpperCase(Locale.ROOT));
        update(output.resolve(name + "ArrayVector.java"), generator.expand("ArrayVector", row));
      }
    }
  }

  /** Leaves an unchanged file alone, so that the compiler finds nothing to do. */
  private static void update(Path file, String text) throws IOException {
    if (!Files.exists(file) || !Files.readString(file).equals(text)) {
      Files.writeString(file, text);
    }
  }

  private List<Map<String, String>> table(String file) throws IOException {
    List<Map<String, String>> rows = new ArrayList<>();
    String[] header = null;
    for (String line : Files.readAllLines(templates.resolve(file))) {
      if (line.startsWith("#")) {
        continue;
      }
      String[] cells = line.split(SEPARATOR);
      if (header == null) {
        header = cells;
      } else if (cells.length != header.length) {
        throw new IllegalArgumentException(file + " has a row of the wrong length: " + line);
      } else {
        Map<String, String> row = new HashMap<>();
        for (int i = 0; i < cells.length; i++) {
          row.put(header[i], cells[i]);
        }
        rows.add(row);
      }
    }
    return rows;
  }

  private String expand(String template, Map<String, String> row) throws IOException {
    return expand(Files.readAllLines(templates.resolve(template + ".template")), row);
  }

  private String expand(List<String> template, Map<String, String> row) throws IOException {
    StringBuilder text = new StringBuilder();
    for (Iterator<String> lines = template.iterator(); lines.hasNext(); ) {
      String line = lines.next();
      if (line.startsWith("#include ")) {
        text.append(include(substitute(line.substring("#include ".length()), row), row));
      } else if (line.startsWith("#if ")) {
        List<String> body = block(lines);
        text.append(hasAny(row, line.substring("#if ".length())) ? expand(body, row) : "");
      } else if (line.equals("#each operator")) {
        List<String> body = block(lines);
        for (Map<String, String> operator : operators) {
          Map<String, String> both = new HashMap<>(operator);
          both.putAll(row);
          text.append(hasAny(row, operator.get("traits")) ? expand(body, both) : "");
        }
      } else if (line.equals("#each type")) {
        List<String> body = block(lines);
        for (Map<String, String> type : types) {
          text.append(expand(body, type));
        }
      } else {
        text.append(substitute(line, row)).append('\n');
      }
    }
    return text.toString();
  }

  private String include(String call, Map<String, String> row) throws IOException {
    String[] cells = call.split(SEPARATOR);
    Map<String, String> variables = new HashMap<>(row);
    for (int i = 1; i < cells.length; i++) {
      String[] argument = cells[i].split("=", 2);
      variables.put(argument[0], argument[1]);
    }
    return expand(cells[0], variables);
  }

  private static String substitute(String line, Map<String, String> row) {
    return VARIABLE.matcher(line).replaceAll(name -> cell(row, name.group(1)));
  }

  /** Takes the lines up to the matching {@code #end}. */
  private static List<String> block(Iterator<String> lines) {
    List<String> body = new ArrayList<>();
    for (int depth = 1; ; ) {
      String line = lines.next();
      if (line.startsWith("#if ") || line.startsWith("#each ")) {
        depth++;
      } else if (line.equals("#end") && --depth == 0) {
        return body;
      }
      body.add(line);
    }
  }

  private static boolean hasAny(Map<String, String> row, String traits) {
    return !Collections.disjoint(
        Arrays.asList(row.get("traits").split(" ")), Arrays.asList(traits.split(" ")));
  }

  private static String cell(Map<String, String> row, String column) {
    if (!row.containsKey(column)) {
      throw new IllegalArgumentException("no table has a column for $" + column + "$");
    }
    return Matcher.quoteReplacement(row.get(column));
  }
}
