package io.ccl.backend.nccl.cuda;

import io.ccl.DataType;

/**
 * PTX that loads and stores 8-bit floats, for {@link KernelText}. PTX's own conversions need sm_89,
 * and saturate where ccl's overflow.
 */
final class Float8Text {
  // E5M2 is the upper half of a float16.
  private static final String LOAD_E5M2 =
      """
      ld.global.u8 %half, [%at];
      shl.b16 %half, %half, 8;
      cvt.f32.f16 %x, %half;\
      """;

  // Moves exponent and fraction into a float's fields, and corrects the bias by a factor of 2^120.
  private static final String LOAD_E4M3 =
      """
      ld.global.u8 %c, [%at];
      and.b32 %d, %c, 0x7f;
      setp.eq.u32 %p, %d, 0x7f;
      shl.b32 %d, %d, 20;
      mov.b32 %x, 0x7b800000;
      mul.rn.f32 %x, %x, %d;
      and.b32 %c, %c, 0x80;
      shl.b32 %c, %c, 24;
      or.b32 %x, %x, %c;
      selp.b32 %x, 0x7fc00000, %x, %p;\
      """;

  // Limits the magnitude to 2^20, and rounds it by adding a float %d whose last bit has the value
  // of the result's last bit. It leaves the result's bits in %b, without the sign, which is in %c.
  private static final String ROUND =
      """
      and.b32 %b, %a, 0x7fffffff;
      min.u32 %b, %b, 0x49800000;
      and.b32 %c, %b, 0x7f800000;
      max.u32 %c, %c, {least normal};
      add.u32 %d, %c, {shift};
      add.rn.f32 %b, %b, %d;
      sub.u32 %b, %b, %d;
      sub.u32 %c, %c, {least normal};
      shr.u32 %c, %c, {dropped};
      add.u32 %b, %b, %c;
      shr.u32 %c, %a, 24;
      and.b32 %c, %c, 0x80;
      """;

  private Float8Text() {}

  static boolean covers(DataType<?> type) {
    return type == DataType.FLOAT8_E4M3 || type == DataType.FLOAT8_E5M2;
  }

  static String load(DataType<?> type) {
    return type == DataType.FLOAT8_E4M3 ? LOAD_E4M3 : LOAD_E5M2;
  }

  static String store(DataType<?> type) {
    String special =
        type == DataType.FLOAT8_E4M3
            ? round(3, 7)
                + """
                setp.ge.u32 %p, %b, 0x7f;
                or.b32 %b, %b, %c;
                selp.b32 %b, 0x7f, %b, %p;
                """
            : round(2, 15)
                + """
                min.u32 %b, %b, 0x7c;
                or.b32 %b, %b, %c;
                setp.nan.f32 %p, %a, %a;
                selp.b32 %b, 0x7e, %b, %p;
                """;
    return special + "st.global.u8 [%at], %b;";
  }

  private static String round(int fractionBits, int bias) {
    int dropped = 23 - fractionBits;
    return ROUND
        .replace("{least normal}", Integer.toString((128 - bias) << 23))
        .replace("{shift}", Integer.toString(dropped << 23))
        .replace("{dropped}", Integer.toString(dropped));
  }
}
