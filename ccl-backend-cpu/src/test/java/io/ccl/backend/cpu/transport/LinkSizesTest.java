package io.ccl.backend.cpu.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinkSizesTest {
  @ParameterizedTest
  @CsvSource({"2, 658", "9, 658", "10, 338", "16384, 58"})
  void aPairsStagingHasTheDocumentedSize(int ranks, long kibibytes) {
    assertEquals(kibibytes, Math.round(LinkSizes.preferred(ranks).pairBytes() / 1024.0));
  }
}
