package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuningTableTest {
  private static final String CLEAN =
      """
      ccl-tuning 1

      all_reduce 2-8 4096 one-shot
      broadcast 3 1572864 binomial-tree
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "ccl-tuning|CCL-Tuning",
        "ccl-tuning|ccl_tuning",
        "4096|4KiB",
        "4096|4k",
        "4096|4 KB",
        "4096|4096B",
        "4096|4096 b",
        "1572864|1.5MiB",
        "one-shot|'one-shot\u00a0'",
        "broadcast|'\u202fbroadcast'",
        "'\n\n'|'\n\u00a0\n'",
        "4096|'4096\u200b'",
        "-|\u2011",
        "2-8|2\u20138",
        "2-8|2 - 8"
      })
  void anotherSpellingGivesTheSameRows(String clean, String typed) {
    assertNotEquals(CLEAN, CLEAN.replace(clean, typed));
    assertEquals(
        TuningTable.parse(CLEAN).fingerprint(),
        TuningTable.parse(CLEAN.replace(clean, typed)).fingerprint());
  }
}
