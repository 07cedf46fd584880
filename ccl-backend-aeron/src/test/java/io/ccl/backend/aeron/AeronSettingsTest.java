package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.spi.Settings;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AeronSettingsTest {
  @ParameterizedTest
  @CsvSource({"64KiB, 65536", "256MiB, 268435456"})
  void theShortestAndLongestTermsAreTaken(String text, int bytes) {
    assertEquals(bytes, with("aeron.term.length", text).termBytes());
  }

  @ParameterizedTest
  @ValueSource(strings = {"32KiB", "512MiB", "4GiB"})
  void aTermBeyondThemIsRefused(String text) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> with("aeron.term.length", text))
            .getMessage();
    assertTrue(message.contains("from 64KiB to 256MiB"), message);
  }

  @ParameterizedTest
  @CsvSource({"1999ms, 2000", "2001ms, 2001", "600, 600000"})
  void aPeerMayBeSilentForAtLeastTwoSeconds(String timeout, long millis) {
    assertEquals(Duration.ofMillis(millis), with("heartbeat.timeout", timeout).silence());
  }

  private static AeronSettings with(String name, String value) {
    return AeronSettings.of(Settings.of(CclOptions.builder().setting(name, value).build()));
  }
}
