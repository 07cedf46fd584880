package io.ccl.cli.launch;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReplacementsTest {
  @Test
  void theDelayDoublesFromTheThirdEarlyEndUpToHalfAMinute() {
    assertEquals(
        List.of(0L, 0L, 250L, 500L, 16_000L, 30_000L, 30_000L),
        IntStream.of(0, 2, 3, 4, 9, 10, Integer.MAX_VALUE)
            .mapToObj(ends -> Replacements.delay(ends).toMillis())
            .toList());
  }
}
