package io.ccl.internal;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares every type's format with an oracle that works from the type's name and IEEE 754's
 * definition, and calls none of the conversions that the formats use.
 */
class ElementFormatTest {
  private static final Map<String, Ieee> LAYOUTS =
      Map.of(
          "float8_e5m2", new Ieee(5, 2),
          "float16", new Ieee(5, 10),
          "bfloat16", new Ieee(8, 7),
          "float32", new Ieee(8, 23),
          "float64", new Ieee(11, 52));

  /** A sign bit, then this many bits of exponent and of fraction. */
  private record Ieee(int exponentBits, int fractionBits) {
    int width() {
      return 1 + exponentBits + fractionBits;
    }

    long sign() {
      return 1L << (width() - 1);
    }

    long infinity() {
      return ((1L << exponentBits) - 1) << fractionBits;
    }

    long canonicalNaN() {
      return infinity() | (1L << (fractionBits - 1));
    }

    double value(long bits) {
      long magnitude = bits & (sign() - 1);
      int exponent = (int) (magnitude >>> fractionBits);
      long significand = magnitude % (1L << fractionBits) + (exponent > 0 ? 1L << fractionBits : 0);
      int bias = (1 << (exponentBits - 1)) - 1;
      double value = Math.scalb((double) significand, Math.max(exponent, 1) - bias - fractionBits);
      if (magnitude >= infinity()) {
        value = magnitude == infinity() ? Double.POSITIVE_INFINITY : Double.NaN;
      }
      return (bits & sign()) == 0 ? value : -value;
    }
  }

  /** Returns the types that are integers or follow IEEE 754. */
  static List<DataType<?>> all() {
    return DataType.values().stream()
        .filter(type -> type.isInteger() || LAYOUTS.containsKey(type.name()))
        .toList();
  }

  static List<DataType<?>> integers() {
    return all().stream().filter(type -> type.name().matches("u?int[0-9]+")).toList();
  }

  static List<DataType<?>> floats() {
    return all().stream().filter(type -> LAYOUTS.containsKey(type.name())).toList();
  }

  @Test
  void everyFormatHasATypeAtTheIndexOfItsCode() {
    assertEquals(
        List.of(ElementFormat.values()),
        DataType.values().stream().map(ElementFormat::of).toList());
    for (DataType<?> type : DataType.values()) {
      assertEquals(type, DataType.values().get(type.code()));
      assertEquals(ElementFormat.of(type).name().toLowerCase(Locale.ROOT), type.name());
    }
  }

  @ParameterizedTest
  @MethodSource("all")
  void kindAndWidthAreThoseOfTheName(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    boolean integer = integers().contains(type);
    assertTrue(integer || floats().contains(type), "teach this test's oracle about " + type);
    int width =
        integer ? Integer.parseInt(type.name().replaceAll("\\D", "")) : layout(type).width();
    assertEquals(width, 8 * type.byteSize());
    assertEquals(integer, format.isInteger());
    assertEquals(!integer, type.isFloatingPoint());
    assertEquals(type.name().startsWith("uint"), type.isUnsigned());
    assertEquals(!integer && width < 32, format.isSmallFloat());
    assertEquals(!integer && width < 32 ? ElementFormat.FLOAT32 : format, format.accumulator());
    assertEquals(
        switch (width) {
          case 8 -> byte.class;
          case 16 -> short.class;
          case 32 -> integer ? int.class : float.class;
          default -> integer ? long.class : double.class;
        },
        type.carrier());
  }

  @ParameterizedTest
  @MethodSource("all")
  void bitsAreStoredInNativeOrderAndTouchNoNeighbour(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    int size = type.byteSize();
    long bits = 0x8899aabbccddeeffL;
    byte[] expected = new byte[24];
    for (int i = 0; i < size; i++) {
      int at = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN) ? i : size - 1 - i;
      expected[size + at] = (byte) (bits >>> (8 * i));
    }
    MemorySegment elements = MemorySegment.ofArray(new long[3]);
    format.setBits(elements, 1, bits);
    assertEquals(-1, elements.mismatch(MemorySegment.ofArray(expected)));
    assertEquals(low(type, bits), low(type, format.getBits(elements, 1)));
  }

  @ParameterizedTest
  @MethodSource("integers")
  void integersAreExtendedByTheirSignedness(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    BigInteger modulus = BigInteger.TWO.pow(8 * type.byteSize());
    BigInteger least = type.isUnsigned() ? BigInteger.ZERO : modulus.shiftRight(1).negate();
    for (long bits : new Random(1).longs(2000).toArray()) {
      BigInteger value = BigInteger.valueOf(bits).subtract(least).mod(modulus).add(least);
      assertEquals(value.longValue(), format.toLong(bits));
      assertFalse(format.isNaN(bits));
    }
    long greatest = least.add(modulus).longValue() - 1;
    for (ReduceOp op : ReduceOp.values()) {
      long expected =
          switch (op.name()) {
            case "SUM", "AVG", "OR", "XOR" -> 0;
            case "PRODUCT" -> 1;
            case "AND" -> -1;
            case "MIN" -> greatest;
            case "MAX" -> least.longValue();
            default -> throw new AssertionError("teach this test's oracle about " + op);
          };
      assertEquals(low(type, expected), low(type, format.identity(op)), op.name());
    }
  }

  @ParameterizedTest
  @MethodSource("floats")
  void floatsWidenExactlyAndNarrowBack(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    Ieee layout = layout(type);
    for (long bits : samples(type)) {
      double value = layout.value(bits);
      assertEquals(value, format.toDouble(bits));
      assertEquals(Double.isNaN(value), format.isNaN(bits));
      assertEquals(
          Double.isNaN(value) ? layout.canonicalNaN() : bits, low(type, format.fromDouble(value)));
    }
    assertEquals(layout.value(layout.infinity() - 1), format.maxFinite());
  }

  @ParameterizedTest
  @MethodSource("floats")
  void floatsRoundToNearestWithTiesToEven(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    Ieee layout = layout(type);
    for (long bits : samples(type)) {
      if (layout.width() < 64 && bits < layout.infinity() - 1) {
        double below = layout.value(bits);
        double gap = layout.value(bits + 1) - below;
        assertEquals(bits, format.fromDouble(below + 0.25 * gap));
        assertEquals(bits + bits % 2, format.fromDouble(below + 0.5 * gap));
        assertEquals(bits + 1, format.fromDouble(below + 0.75 * gap));
      }
    }
    assertEquals(layout.infinity(), format.fromDouble(2 * format.maxFinite()));
  }

  @ParameterizedTest
  @MethodSource("floats")
  void floatsHaveIdentities(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    Map<String, Double> expected =
        Map.of(
            "SUM",
            0.0,
            "AVG",
            0.0,
            "PRODUCT",
            1.0,
            "MIN",
            Double.POSITIVE_INFINITY,
            "MAX",
            Double.NEGATIVE_INFINITY);
    for (ReduceOp op : ReduceOp.values()) {
      if (op.supports(type)) {
        assertEquals(expected.get(op.name()), layout(type).value(format.identity(op)), op.name());
      } else {
        assertThrows(IllegalArgumentException.class, () -> format.identity(op));
      }
    }
  }

  @ParameterizedTest
  @MethodSource("floats")
  void payloadsHoldTheBitsAndSmallFloatsSaturate(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    ByteBuffer payload = ByteBuffer.allocate(9).order(ByteOrder.LITTLE_ENDIAN);
    for (long bits : samples(type)) {
      double value = layout(type).value(bits);
      if (Double.isFinite(value)) {
        format.putSaturated(payload, 1, value);
        assertEquals(bits, payload.getLong(1));
        assertEquals(value, format.get(payload, 1));
      }
    }
    if (format.isSmallFloat()) {
      format.putSaturated(payload, 1, -2 * format.maxFinite());
      assertEquals(-format.maxFinite(), format.get(payload, 1));
    }
  }

  @ParameterizedTest
  @MethodSource("all")
  void aConversionOfAnotherKindThrows(DataType<?> type) {
    ElementFormat format = ElementFormat.of(type);
    ByteBuffer payload = ByteBuffer.allocate(8);
    ReduceOp own = ReduceOp.ofIntegers("own", Long::sum);
    assertThrows(IllegalArgumentException.class, () -> format.identity(own));
    if (!format.isInteger()) {
      assertThrows(IllegalArgumentException.class, () -> format.toLong(0));
    }
    if (!format.isFloatingPoint()) {
      assertThrows(IllegalArgumentException.class, () -> format.toDouble(0));
      assertThrows(IllegalArgumentException.class, () -> format.fromDouble(0));
      assertThrows(IllegalArgumentException.class, format::maxFinite);
      assertThrows(IllegalArgumentException.class, () -> format.get(payload, 0));
      assertThrows(IllegalArgumentException.class, () -> format.putSaturated(payload, 0, 1));
      assertArrayEquals(new byte[8], payload.array());
    }
  }

  private static Ieee layout(DataType<?> type) {
    return Objects.requireNonNull(LAYOUTS.get(type.name()));
  }

  /**
   * Returns every bit pattern of a small float; for a wider one, edge cases and a random sample.
   */
  private static long[] samples(DataType<?> type) {
    Ieee layout = layout(type);
    if (layout.width() <= 16) {
      return LongStream.range(0, 1 << layout.width()).toArray();
    }
    long[] edges = {
      0, 1, layout.sign(), layout.infinity() - 1, layout.infinity(), layout.infinity() + 1, -1
    };
    return LongStream.concat(Arrays.stream(edges), new Random(1).longs(20_000))
        .map(bits -> low(type, bits))
        .toArray();
  }

  private static long low(DataType<?> type, long bits) {
    return bits & (-1L >>> (64 - 8 * type.byteSize()));
  }
}
