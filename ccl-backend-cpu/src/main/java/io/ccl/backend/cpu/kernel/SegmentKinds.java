package io.ccl.backend.cpu.kernel;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Gives each of the JDK's segment classes a number, its kind: 0 for native and mapped memory, then
 * one for each array type. The last kind covers all other classes, such as that of a segment over a
 * {@code char[]}; only scalar kernels accept it.
 */
final class SegmentKinds {
  static final int COUNT = 8;

  private static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();
  private static final Class<? extends MemorySegment> FLOATS =
      MemorySegment.ofArray(new float[0]).getClass();
  private static final Class<? extends MemorySegment> DOUBLES =
      MemorySegment.ofArray(new double[0]).getClass();
  private static final Class<? extends MemorySegment> INTS =
      MemorySegment.ofArray(new int[0]).getClass();
  private static final Class<? extends MemorySegment> LONGS =
      MemorySegment.ofArray(new long[0]).getClass();
  private static final Class<? extends MemorySegment> BYTES =
      MemorySegment.ofArray(new byte[0]).getClass();
  private static final Class<? extends MemorySegment> SHORTS =
      MemorySegment.ofArray(new short[0]).getClass();
  private static final List<Class<? extends MemorySegment>> TYPES =
      List.of(NATIVE, FLOATS, DOUBLES, INTS, LONGS, BYTES, SHORTS, MemorySegment.class);
  private static final List<Class<?>> ELEMENTS =
      List.of(float.class, double.class, int.class, long.class, byte.class, short.class);

  private SegmentKinds() {}

  /** Returns the segment's kind, which is below {@link #COUNT}. It makes no virtual call. */
  static int of(MemorySegment segment) {
    return NATIVE.isInstance(segment) ? 0 : ofArray(segment.getClass());
  }

  private static int ofArray(Class<?> type) {
    if (type == FLOATS) {
      return 1;
    } else if (type == DOUBLES) {
      return 2;
    } else if (type == INTS) {
      return 3;
    } else if (type == LONGS) {
      return 4;
    } else if (type == BYTES) {
      return 5;
    }
    return type == SHORTS ? 6 : 7;
  }

  /** Returns zeroed memory of a kind. The length is a multiple of 8. */
  static MemorySegment allocate(int kind, int bytes) {
    return switch (kind) {
      case 0 -> Arena.ofAuto().allocate(bytes, 64);
      case 1 -> MemorySegment.ofArray(new float[bytes / Float.BYTES]);
      case 2 -> MemorySegment.ofArray(new double[bytes / Double.BYTES]);
      case 3 -> MemorySegment.ofArray(new int[bytes / Integer.BYTES]);
      case 4 -> MemorySegment.ofArray(new long[bytes / Long.BYTES]);
      case 5 -> MemorySegment.ofArray(new byte[bytes]);
      case 6 -> MemorySegment.ofArray(new short[bytes / Short.BYTES]);
      default -> MemorySegment.ofArray(new char[bytes / Character.BYTES]);
    };
  }

  /** Returns a class that covers all segments of a kind. */
  static Class<? extends MemorySegment> type(int kind) {
    return TYPES.get(kind);
  }

  /**
   * Returns the element type of the array behind a segment class, or {@code ifNative} if it has
   * none.
   */
  static Class<?> element(Class<?> type, Class<?> ifNative) {
    return type == NATIVE ? ifNative : ELEMENTS.get(TYPES.indexOf(type) - 1);
  }
}
