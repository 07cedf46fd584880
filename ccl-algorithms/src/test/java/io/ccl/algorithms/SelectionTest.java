package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.Collective;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectionTest {
  private static final String TABLE =
      """
      # Measured somewhere.
      ccl-tuning 1
      all_reduce  4    4096  binomial-tree   # inclusive
      allReduce   3-5  *     RING
      all-reduce  *    *     dissemination
      """;

  private static String choice(
      Selection selection, int n, DataType<?> type, ReduceOp op, long count) {
    return new Planner(0, Layouts.oneHost(n), selection)
        .plan(new Shape(Collective.ALL_REDUCE, type, op, count, List.of(), 0, false))
        .algorithm();
  }

  private static String choice(Selection selection, int n, long count) {
    return choice(selection, n, DataType.FLOAT32, ReduceOp.SUM, count);
  }

  @ParameterizedTest
  @ValueSource(strings = {"recursive-halving", " Recursive_Halving ", "RECURSIVEHALVING"})
  void acceptsOtherSpellings(String name) {
    assertEquals("recursive-halving", choice(Selection.of(name, false, ""), 4, 1));
  }

  @Test
  void listsTheNamesForAnUnknownOne() {
    String message =
        assertThrows(IllegalArgumentException.class, () -> Selection.of("rign\n", false, ""))
            .getMessage();
    assertTrue(
        message.contains("\"rign?\"") && message.contains("ring, direct, one-shot"), message);
  }

  @Test
  void theFirstMatchingRowWins() {
    Selection tuned = Selection.of("", false, TABLE);
    assertEquals("binomial-tree", choice(tuned, 4, 1024));
    assertEquals("ring", choice(tuned, 4, 1025));
    assertEquals("ring", choice(tuned, 5, 1));
    assertEquals("dissemination", choice(tuned, 6, 1));
    assertEquals("direct", choice(Selection.of("direct", false, TABLE), 4, 1));
  }

  @Test
  void anAlgorithmThatCannotKeepTheFoldOrderIsSkipped() {
    assertEquals("binomial-tree", choice(Selection.of("pairwise", false, TABLE), 4, 1));
    assertEquals("dissemination", choice(Selection.of("ring", true, TABLE), 4, 1));
    Selection ring = Selection.of("ring", false, TABLE);
    assertEquals("dissemination", choice(ring, 3, DataType.BFLOAT16, ReduceOp.SUM, 1));
    assertEquals("dissemination", choice(ring, 2, DataType.FLOAT16, ReduceOp.AVG, 1));
    assertEquals("ring", choice(ring, 2, DataType.FLOAT16, ReduceOp.SUM, 1));
    assertEquals("ring", choice(ring, 3, DataType.BFLOAT16, ReduceOp.MAX, 1));
    ReduceOp gcd = ReduceOp.ofIntegers("mine", Math::max);
    assertEquals("dissemination", choice(ring, 3, DataType.INT32, gcd, 1));
    assertEquals("ring", choice(ring, 3, DataType.INT32, gcd.commutative(), 1));
  }

  @Test
  void theFingerprintFollowsMeaningAndNotSpelling() {
    String fingerprint = Selection.of("ring", false, TABLE).fingerprint();
    String respelt = "\ufeff" + TABLE.replace("RING", "ring").replace("\n", " \r\n\r\n");
    assertEquals(fingerprint, Selection.of("Ring", false, respelt).fingerprint());
    assertNotEquals(fingerprint, Selection.of("direct", false, TABLE).fingerprint());
    assertNotEquals(fingerprint, Selection.of("ring", true, TABLE).fingerprint());
    assertNotEquals(
        fingerprint, Selection.of("ring", false, TABLE.replace("4096", "4097")).fingerprint());
    assertEquals(
        "algorithm auto, reproducible off, tuning table none",
        Selection.of("", false, "").fingerprint());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          '# nothing'                                        | is empty
          all_reduce 2 * ring                                | line 1 of the tuning table: a table is in UTF-8 and begins
          ccl-tuning 2                                       | reads version 1
          ccl-tuning 1;;all_reduce 2 ring                    | line 3 of the tuning table: a row has 4
          ccl-tuning 1;shuffle 2 * ring                      | no collective is called "shuffle"
          ccl-tuning 1;scan 0 * direct                       | ranks takes
          ccl-tuning 1;scan 8-2 * direct                     | ranks takes
          ccl-tuning 1;scan 2 -1 direct                      | max-bytes takes
          ccl-tuning 1;scan 2 99999999999999999999 direct    | max-bytes takes
          ccl-tuning 1;scan 2 4.096 direct                   | such as 4096 or 4KiB, or *, not "4.096"
          ccl-tuning 1;scan 2 4,096 direct                   | max-bytes takes
          ccl-tuning 1;scan 2 99999999999G direct            | max-bytes takes
          ccl-tuning 1;scan 2 * ring                         | scan has no ring algorithm; use direct
          ccl-tuning 1;scan 2 * local                        | no algorithm is called "local"
          """)
  void explainsABadTable(String lines, String explanation) {
    String message =
        assertThrows(
                IllegalArgumentException.class,
                () -> Selection.of("", false, lines.replace(';', '\n')))
            .getMessage();
    assertTrue(message.contains(explanation), message);
  }

  @Property(seed = "1", tries = 500)
  void aDamagedTableIsReadOrExplained(
      @ForAll @IntRange(max = 150) int position, @ForAll String junk) {
    String damaged = new StringBuilder(TABLE).insert(position % TABLE.length(), junk).toString();
    try {
      assertTrue(Selection.of("", false, damaged).fingerprint().startsWith("algorithm auto"));
    } catch (IllegalArgumentException e) {
      assertTrue(e.getMessage().matches("[ -~]*tuning table[ -~]{1,400}"), e.getMessage());
    }
  }
}
