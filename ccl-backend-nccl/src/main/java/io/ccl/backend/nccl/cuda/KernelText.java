package io.ccl.backend.nccl.cuda;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.util.List;

/**
 * Writes ccl's kernels as PTX, which the driver compiles for the GPU that is present. There is one
 * for each type and combiner, and all have the same form:
 *
 * <pre>
 * target[i] = last(first[i] op rest[i] op (rest + stride)[i] op ...), over `operands` operands
 * </pre>
 *
 * The accumulator is {@code %a} and the next operand {@code %b}; in a complex product, their
 * imaginary parts are {@code %ai} and {@code %bi}. Complex sums run on the kernels of their parts.
 * Every float operation names its rounding, which forbids the compiler to fuse it, and none flushes
 * subnormals.
 */
public final class KernelText {
  /** Each is 64 bits wide. {@code scalar} holds bits of the accumulator's type. */
  static final List<String> PARAMETERS =
      List.of("target", "first", "rest", "stride", "operands", "count", "last", "scalar");

  // The values of the parameter `last`.
  static final int KEEP = 0;
  static final int DIVIDE = 1;
  static final int MULTIPLY = 2;

  // Old enough for every GPU and driver of CUDA 12; later ones compile it too.
  private static final String HEADER =
      """
      .version 6.0
      .target sm_50
      .address_size 64
      """;

  private static final String KERNEL =
      """
      .visible .entry {name}({parameters})
      {
      .reg .pred %p;
      .reg .b16 %half;
      .reg .b32 %u, %v;
      .reg .b64 %target, %first, %rest, %stride, %operands, %count, %last, %scalar;
      .reg .b64 %index, %step, %offset, %at, %taken;
      .reg .{bits} %a, %b, %c, %d, %ai, %bi;
      {arguments}
      cvta.to.global.u64 %target, %target;
      cvta.to.global.u64 %first, %first;
      cvta.to.global.u64 %rest, %rest;
      mov.u32 %v, %ntid.x;
      mov.u32 %u, %nctaid.x;
      mul.wide.u32 %step, %u, %v;
      mov.u32 %u, %ctaid.x;
      mul.wide.u32 %index, %u, %v;
      mov.u32 %u, %tid.x;
      cvt.u64.u32 %offset, %u;
      add.u64 %index, %index, %offset;
      ELEMENT:
      setp.ge.u64 %p, %index, %count;
      @%p bra DONE;
      mul.lo.u64 %offset, %index, {size};
      add.u64 %at, %first, %offset;
      {load a}
      add.u64 %at, %rest, %offset;
      mov.u64 %taken, 1;
      OPERAND:
      setp.ge.u64 %p, %taken, %operands;
      @%p bra LAST;
      {load b}
      {combine}
      add.u64 %at, %at, %stride;
      add.u64 %taken, %taken, 1;
      bra OPERAND;
      LAST:
      {last}
      STORE:
      add.u64 %at, %target, %offset;
      {store}
      add.u64 %index, %index, %step;
      bra ELEMENT;
      DONE:
      ret;
      }
      """;

  private final DataType<?> type;
  private final ReduceOp op;
  private final int width;

  private KernelText(DataType<?> type, ReduceOp op) {
    this.type = type;
    this.op = op;
    this.width = part(type).byteSize() == 8 ? 64 : 32;
  }

  /** Returns the module that holds all the kernels. */
  public static String module() {
    StringBuilder text = new StringBuilder(HEADER);
    for (DataType<?> type : DataType.values()) {
      combiners(type).forEach(op -> text.append(new KernelText(type, op).kernel()));
    }
    return text.toString();
  }

  static List<ReduceOp> combiners(DataType<?> type) {
    return ReduceOp.values().stream()
        .filter(op -> op.combiner().equals(op) && op.supports(type))
        .filter(op -> !(type.isComplex() && op.equals(ReduceOp.SUM)))
        .toList();
  }

  /** Returns the type of a complex type's parts, and any other type itself. */
  static DataType<?> part(DataType<?> type) {
    return !type.isComplex()
        ? type
        : type == DataType.COMPLEX64 ? DataType.FLOAT32 : DataType.FLOAT64;
  }

  static String name(DataType<?> type, ReduceOp combiner) {
    return "ccl_" + type.name() + "_" + combiner.name();
  }

  private String kernel() {
    String kind = part(type).isFloatingPoint() ? "f" : type.isUnsigned() ? "u" : "s";
    return KERNEL
        .replace("{name}", name(type, op))
        .replace("{parameters}", eachParameter(".param .u64 in_#", ", "))
        .replace("{arguments}", eachParameter("ld.param.u64 %#, [in_#];", "\n"))
        .replace("{size}", Integer.toString(type.byteSize()))
        .replace("{load a}", load().replace("%x", "%a"))
        .replace("{load b}", load().replace("%x", "%b"))
        .replace("{combine}", combine())
        .replace("{last}", op.equals(ReduceOp.SUM) && ReduceOp.AVG.supports(type) ? lastStep() : "")
        .replace("{store}", store())
        .replace("{bits}", "b" + width)
        .replace("{value}", kind + width)
        .replace("{stored}", kind + 8 * part(type).byteSize());
  }

  private static String eachParameter(String pattern, String separator) {
    return String.join(separator, PARAMETERS.stream().map(p -> pattern.replace("#", p)).toList());
  }

  private String load() {
    if (type.equals(DataType.FLOAT16)) {
      return "ld.global.b16 %half, [%at];\ncvt.f32.f16 %x, %half;";
    }
    if (type.equals(DataType.BFLOAT16)) {
      return "ld.global.u16 %x, [%at];\nshl.b32 %x, %x, 16;";
    }
    if (Float8Text.covers(type)) {
      return Float8Text.load(type);
    }
    String load = "ld.global.{stored} %x, [%at];";
    if (type.isComplex()) {
      return load + "\nld.global.{stored} %xi, [%at+" + width / 8 + "];";
    }
    return type == DataType.BOOL ? load + "\nmin.u32 %x, %x, 1;" : load;
  }

  private String combine() {
    if (type.isComplex()) {
      return """
      mul.rn.{value} %c, %a, %b;
      mul.rn.{value} %d, %ai, %bi;
      mul.rn.{value} %a, %a, %bi;
      mul.rn.{value} %ai, %ai, %b;
      add.rn.{value} %ai, %a, %ai;
      sub.rn.{value} %a, %c, %d;\
      """;
    }
    if (type == DataType.BOOL && op.equals(ReduceOp.SUM)) {
      return "or.b32 %a, %a, %b;";
    }
    return type.isFloatingPoint() ? combineFloats() : combineIntegers();
  }

  private String combineIntegers() {
    String instruction =
        switch (op.name()) {
          case "SUM" -> "add.{value}";
          case "PRODUCT" -> "mul.lo.{value}";
          case "MIN" -> "min.{value}";
          case "MAX" -> "max.{value}";
          case "AND" -> "and.{bits}";
          case "OR" -> "or.{bits}";
          case "XOR" -> "xor.{bits}";
          default -> throw new IllegalArgumentException("no kernel for " + op);
        };
    return instruction + " %a, %a, %b;";
  }

  private String combineFloats() {
    return switch (op.name()) {
      case "SUM" -> "add.rn.{value} %a, %a, %b;";
      case "PRODUCT" -> "mul.rn.{value} %a, %a, %b;";
      case "MIN" -> extreme("lt", "or");
      case "MAX" -> extreme("gt", "and");
      default -> throw new IllegalArgumentException("no kernel for " + op);
    };
  }

  // PTX's own min and max ignore a NaN operand, so compare explicitly. Equal values can differ only
  // in the sign of a zero, which signRule picks.
  private String extreme(String comparison, String signRule) {
    return """
    setp.{comparison}.{value} %p, %a, %b;
    selp.{bits} %c, %a, %b, %p;
    {signRule}.{bits} %d, %a, %b;
    setp.eq.{value} %p, %a, %b;
    selp.{bits} %c, %d, %c, %p;
    setp.nan.{value} %p, %a, %b;
    selp.{bits} %a, {nan}, %c, %p;\
    """
        .replace("{comparison}", comparison)
        .replace("{signRule}", signRule)
        .replace("{nan}", nan());
  }

  private String lastStep() {
    String prelude =
        "setp.eq.u64 %p, %last, "
            + KEEP
            + ";\n@%p bra STORE;\n"
            + (width == 64 ? "mov.b64" : "cvt.u32.u64")
            + " %b, %scalar;\n";
    if (type.isFloatingPoint()) {
      return prelude
          + ("setp.eq.u64 %p, %last, " + DIVIDE + ";\n")
          + "@%p div.rn.{value} %a, %a, %b;\n@!%p mul.rn.{value} %a, %a, %b;";
    }
    // The sum wraps at the type's own width before it is divided.
    int spare = width - 8 * type.byteSize();
    String wrap = "shl.b32 %a, %a, " + spare + ";\nshr.{value} %a, %a, " + spare + ";\n";
    return prelude + (spare > 0 ? wrap : "") + "div.{value} %a, %a, %b;";
  }

  private String store() {
    if (Float8Text.covers(type)) {
      return Float8Text.store(type);
    }
    if (!part(type).isFloatingPoint()) {
      return "st.global.{stored} [%at], %a;";
    }
    String isNan = "setp.nan.{value} %p, %a, %a;\n";
    if (type.equals(DataType.FLOAT16)) {
      return isNan
          + """
          cvt.rn.f16.f32 %half, %a;
          selp.b16 %half, 0x7e00, %half, %p;
          st.global.b16 [%at], %half;\
          """;
    }
    String canonical = isNan + "selp.{bits} %a, " + nan() + ", %a, %p;\n";
    if (type.equals(DataType.BFLOAT16)) {
      return canonical
          + """
          shr.u32 %c, %a, 16;
          and.b32 %c, %c, 1;
          add.u32 %a, %a, %c;
          add.u32 %a, %a, 0x7fff;
          shr.u32 %a, %a, 16;
          st.global.u16 [%at], %a;\
          """;
    }
    String real = canonical + "st.global.{stored} [%at], %a;";
    return type.isComplex()
        ? real
            + "\n"
            + canonical.replace("%a", "%ai")
            + "st.global.{stored} [%at+"
            + width / 8
            + "], %ai;"
        : real;
  }

  private String nan() {
    return width == 64 ? "0x7ff8000000000000" : "0x7fc00000";
  }
}
