package mpi;

import io.ccl.ReduceOp;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** MPI's predefined operators, and their arithmetic where ccl has no kernel for it. */
enum Predefined {
  MAX,
  MIN,
  SUM,
  PROD,
  LAND,
  BAND,
  LOR,
  BOR,
  LXOR,
  BXOR,
  MINLOC,
  MAXLOC,
  REPLACE,
  NO_OP;

  /** Combines records of packed data in native order, and stores the results in the second. */
  interface Combiner {
    void combine(ByteBuffer in, ByteBuffer inOut);
  }

  /** How to reduce a datatype: the bytes that must stay together, and the function for them. */
  record Arithmetic(int recordBytes, Combiner combiner) {}

  /** Returns the ccl operator with the same results on this layout's elements, if there is one. */
  @Nullable ReduceOp cclOperator(Layout layout) {
    return switch (this) {
      case MAX -> ReduceOp.MAX;
      case MIN -> ReduceOp.MIN;
      case SUM -> ReduceOp.SUM;
      case PROD -> layout.complex ? null : ReduceOp.PRODUCT;
      case BAND -> ReduceOp.AND;
      case BOR -> ReduceOp.OR;
      case BXOR -> ReduceOp.XOR;
      default -> null;
    };
  }

  /** Returns null if the operator is not defined on the layout. */
  @Nullable Arithmetic arithmetic(Layout layout) {
    Primitive kind = layout.primitive;
    if (this == MINLOC || this == MAXLOC) {
      return onPairs(layout);
    }
    if (kind == null || !accepts(kind, layout.complex)) {
      return null;
    }
    if (layout.complex && this == PROD) {
      return new Arithmetic(2 * kind.bytes, new ComplexProduct(kind));
    }
    return new Arithmetic(kind.bytes, new ElementWise(this, kind));
  }

  private boolean accepts(Primitive kind, boolean complex) {
    return kind != Primitive.OBJECT
        && switch (this) {
          case SUM, PROD -> kind != Primitive.BOOLEAN;
          case MAX, MIN -> !complex;
          case LAND, BAND, LOR, BOR, LXOR, BXOR -> !kind.isFloatingPoint();
          default -> false;
        };
  }

  private @Nullable Arithmetic onPairs(Layout layout) {
    Layout pair = layout;
    while (pair.primitive == null && pair.parts.size() == 1) {
      pair = pair.parts.getFirst().layout();
    }
    Primitive value = pair.primitive;
    Primitive index = pair.primitive;
    if (value == null && pair.elements == 2) {
      value = pair.parts.getFirst().layout().primitive;
      index = pair.parts.getLast().layout().primitive;
    }
    if (value == null
        || index == null
        || pair.elements % 2 != 0
        || pair.complex
        || pair.holdsObjects()) {
      return null;
    }
    return new Arithmetic(value.bytes + index.bytes, new Location(value, index, this == MAXLOC));
  }

  private record ElementWise(Predefined op, Primitive kind) implements Combiner {
    @Override
    public void combine(ByteBuffer in, ByteBuffer inOut) {
      for (int at = 0; at < in.limit(); at += kind.bytes) {
        if (kind.isFloatingPoint()) {
          kind.putReal(inOut, at, ofReals(kind.getReal(in, at), kind.getReal(inOut, at)));
        } else {
          kind.putInteger(
              inOut, at, ofIntegers(kind.getInteger(in, at), kind.getInteger(inOut, at)));
        }
      }
    }

    private double ofReals(double a, double b) {
      return switch (op) {
        case MAX -> Math.max(a, b);
        case MIN -> Math.min(a, b);
        case SUM -> a + b;
        default -> a * b;
      };
    }

    private long ofIntegers(long a, long b) {
      return switch (op) {
        case MAX -> Math.max(a, b);
        case MIN -> Math.min(a, b);
        case SUM -> a + b;
        case PROD -> a * b;
        case LAND -> a != 0 && b != 0 ? 1 : 0;
        case LOR -> a != 0 || b != 0 ? 1 : 0;
        case LXOR -> (a != 0) != (b != 0) ? 1 : 0;
        case BAND -> a & b;
        case BOR -> a | b;
        default -> a ^ b;
      };
    }
  }

  private record ComplexProduct(Primitive kind) implements Combiner {
    @Override
    public void combine(ByteBuffer in, ByteBuffer inOut) {
      for (int at = 0; at < in.limit(); at += 2 * kind.bytes) {
        double a = kind.getReal(in, at);
        double b = kind.getReal(in, at + kind.bytes);
        double c = kind.getReal(inOut, at);
        double d = kind.getReal(inOut, at + kind.bytes);
        kind.putReal(inOut, at, a * c - b * d);
        kind.putReal(inOut, at + kind.bytes, a * d + b * c);
      }
    }
  }

  /** Keeps the pair with the winning value, and among equal values the one with the lower index. */
  private record Location(Primitive value, Primitive index, boolean largest) implements Combiner {
    @Override
    public void combine(ByteBuffer in, ByteBuffer inOut) {
      int bytes = value.bytes + index.bytes;
      for (int at = 0; at < in.limit(); at += bytes) {
        int order = compare(value, in, inOut, at, largest);
        if (order > 0 || (order == 0 && compare(index, in, inOut, at + value.bytes, false) > 0)) {
          inOut.put(at, in, at, bytes);
        }
      }
    }

    /** Is positive if the first wins. A NaN wins, as it does in MAX and MIN. */
    private static int compare(
        Primitive kind, ByteBuffer first, ByteBuffer second, int at, boolean largest) {
      int order;
      if (kind.isFloatingPoint()) {
        double a = kind.getReal(first, at);
        double b = kind.getReal(second, at);
        if (Double.isNaN(a) || Double.isNaN(b)) {
          return Boolean.compare(Double.isNaN(a), Double.isNaN(b));
        }
        order = a == b ? 0 : Double.compare(a, b);
      } else {
        order = Long.compare(kind.getInteger(first, at), kind.getInteger(second, at));
      }
      return largest ? order : -order;
    }
  }
}
