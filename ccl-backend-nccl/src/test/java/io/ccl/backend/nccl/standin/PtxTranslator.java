package io.ccl.backend.nccl.standin;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Translates PTX into C, an instruction at a time, for the stand-in driver to run. It knows only
 * instructions whose result the PTX manual defines exactly: it refuses float arithmetic that does
 * not name its rounding, flushes subnormals or approximates, and the min and max that drop NaN.
 */
final class PtxTranslator {
  private static final Pattern ENTRY = Pattern.compile("\\.visible \\.entry (\\w+)\\((.*)\\)");
  private static final Pattern INSTRUCTION = Pattern.compile("(?:@(!?)(%\\w+) )?([\\w.]+) ?(.*);");
  private static final Pattern TYPE = Pattern.compile("[busf](8|16|32|64)");

  private final StringBuilder functions = new StringBuilder();
  private final StringBuilder table = new StringBuilder();
  private List<String> parameters = List.of();

  private PtxTranslator() {}

  static String translate(String ptx) {
    PtxTranslator translator = new PtxTranslator();
    ptx.lines()
        .forEach(line -> translator.functions.append(translator.line(line.strip())).append('\n'));
    return "#include \"ptx.h\"\n"
        + translator.functions
        + ("const struct kernel standin_kernels[] = {\n" + translator.table + "{0}};\n")
        + ptx.lines()
            .map(line -> '"' + line + "\\n\"")
            .collect(Collectors.joining("\n", "const char standin_ptx[] =\n", ";\n"));
  }

  private String line(String line) {
    Matcher entry = ENTRY.matcher(line);
    Matcher instruction = INSTRUCTION.matcher(line);
    if (line.matches("|\\.(version|target|address_size) .*")) {
      return "";
    } else if (line.matches("[{}]|\\w+:")) {
      return line.endsWith(":") ? line + " __attribute__((unused));" : line;
    } else if (entry.matches()) {
      parameters = List.of(entry.group(2).replace(".param .u64 ", "").split(", "));
      table.append("{\"%1$s\", %2$d, %1$s},\n".formatted(entry.group(1), parameters.size()));
      return "static void %s(struct grid *grid, unsigned block, unsigned thread)"
          .formatted(entry.group(1));
    } else if (line.startsWith(".reg ")) {
      return "__attribute__((unused)) uint64_t " + line.split(" ", 3)[2].replace("%", "r_");
    } else if (instruction.matches()) {
      String guard =
          instruction.group(2) == null
              ? ""
              : "if (" + instruction.group(1) + operand(instruction.group(2)) + ") ";
      List<String> operands =
          Arrays.stream(instruction.group(4).split(", ")).map(this::operand).toList();
      return guard + statement(instruction.group(3), operands) + ";";
    }
    throw new IllegalArgumentException("not understood: " + line);
  }

  private String operand(String text) {
    return switch (text) {
      case "%tid.x" -> "thread";
      case "%ntid.x" -> "grid->threads";
      case "%ctaid.x" -> "block";
      case "%nctaid.x" -> "grid->blocks";
      default -> text.replaceAll("[\\[\\]]", "").replace("%", "r_");
    };
  }

  private String statement(String opcode, List<String> operands) {
    List<String> words = new ArrayList<>(List.of(opcode.split("\\.")));
    List<String> types = words.stream().filter(TYPE.asMatchPredicate()).toList();
    words.removeAll(types);
    boolean floats = types.stream().anyMatch(type -> type.startsWith("f"));
    String name = String.join(".", words) + (floats ? " float" : "");
    String template =
        switch (name) {
          case "ret" -> "return";
          case "bra" -> "goto $0";
          case "ld.param" -> "$0 = grid->arguments[" + argument(operands.get(1)) + "]";
          case "ld.global", "ld.global float" -> load(types.getFirst());
          case "st.global", "st.global float" -> "*(U_t *)at(grid, $0, sizeof(U_t)) = U($1)";
          case "mov", "cvta.to.global" -> "$0 = T($1)";
          case "cvt" -> "$0 = from_T(S($1))";
          case "cvt float" -> types.equals(List.of("f32", "f16")) ? "$0 = from_T(S($1))" : null;
          case "cvt.rn float" -> "$0 = from_T(S($1))";
          case "add", "add.rn float" -> "$0 = from_T(T($1) + T($2))";
          case "sub", "sub.rn float" -> "$0 = from_T(T($1) - T($2))";
          case "mul.lo", "mul.rn float" -> "$0 = from_T(T($1) * T($2))";
          case "mul.wide" -> "$0 = (uint64_t)T($1) * T($2)";
          case "div", "div.rn float" -> "$0 = from_T(T($1) / T($2))";
          case "min" -> "$0 = T($1) < T($2) ? $1 : $2";
          case "max" -> "$0 = T($1) > T($2) ? $1 : $2";
          case "and" -> "$0 = T($1) & T($2)";
          case "or" -> "$0 = T($1) | T($2)";
          case "xor" -> "$0 = T($1) ^ T($2)";
          case "shl" -> "$0 = T(T($1) << $2)";
          case "shr" -> "$0 = from_T(T($1) >> $2)";
          case "selp" -> "$0 = T($3 ? $1 : $2)";
          case "setp.eq", "setp.eq float" -> "$0 = T($1) == T($2)";
          case "setp.ge" -> "$0 = T($1) >= T($2)";
          case "setp.lt float" -> "$0 = T($1) < T($2)";
          case "setp.gt float" -> "$0 = T($1) > T($2)";
          case "setp.nan float" -> "$0 = __builtin_isunordered(T($1), T($2))";
          default -> null;
        };
    if (template == null) {
      throw new IllegalArgumentException("not exactly defined, or not known: " + opcode);
    }
    if (!types.isEmpty()) {
      // T is the instruction's type, S its source's, and U the unsigned type of T's width.
      template =
          template
              .replace("T", types.getFirst())
              .replace("S", types.getLast())
              .replace("U", "u" + types.getFirst().substring(1));
    }
    for (int i = 0; i < operands.size(); i++) {
      template = template.replace("$" + i, operands.get(i));
    }
    return template;
  }

  // Only a signed load extends the sign; a float's bits arrive as they are.
  private static String load(String type) {
    return "$0 = *(#_t *)at(grid, $1, sizeof(U_t))".replace("#", type.startsWith("s") ? "T" : "U");
  }

  private int argument(String name) {
    if (!parameters.contains(name)) {
      throw new IllegalArgumentException("no such parameter: " + name);
    }
    return parameters.indexOf(name);
  }
}
