package io.ccl.backend.cpu.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinkSizesTest {
  @ParameterizedTest
  @CsvSource({"2, 786", "9, 786", "10, 402", "16384, 66"})
  void aPairsStagingHasTheDocumentedSize(int ranks, long kibibytes) {
    assertEquals(kibibytes, Math.round(LinkSizes.preferred(ranks).pairBytes() / 1024.0));
  }
}
