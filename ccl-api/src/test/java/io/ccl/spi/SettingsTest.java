package io.ccl.spi;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static final CclOptions NONE = CclOptions.builder().build();

  private static Settings variable(String name, String value) {
    return Settings.of(NONE, Map.of(), Map.of(name, value));
  }

  @Test
  void codeGoesBeforePropertiesAndPropertiesBeforeVariables() {
    Map<String, String> properties = Map.of("ccl.timeout", "2");
    Map<String, String> environment = Map.of("CCL_TIMEOUT", "3");
    CclOptions code = CclOptions.builder().timeout(Duration.ofSeconds(1)).build();
    assertEquals(1, Settings.of(code, properties, environment).timeout().toSeconds());
    assertEquals(2, Settings.of(NONE, properties, environment).timeout().toSeconds());
    assertEquals(
        3, Settings.of(NONE, Map.of("ccl.timeout", " "), environment).timeout().toSeconds());
    assertEquals(300, variable("CCL_TIMEOUT", "").timeout().toSeconds());
  }

  @ParameterizedTest
  @CsvSource({
    "30, 30000",
    "' 30 S ', 30000",
    "2m, 120000",
    "0.5s, 500",
    "250MS, 250",
    "1h, 3600000"
  })
  void timesTakeUnits(String text, long millis) {
    assertEquals(millis, variable("CCL_TIMEOUT", text).timeout().toMillis());
  }

  @ParameterizedTest
  @ValueSource(strings = {"soon", "-1", "0", "1,5", "5 parsecs", "99999999999999h"})
  void aBadTimeNamesTheSettingAndWhatItTakes(String text) {
    String message =
        assertThrows(IllegalArgumentException.class, variable("CCL_TIMEOUT", text)::timeout)
            .getMessage();
    assertTrue(
        message.contains("CCL_TIMEOUT") && message.contains(text) && message.contains("30s"),
        message);
  }

  @Test
  void sizesFlagsAndPorts() {
    assertEquals(64 << 20, variable("CCL_A_B", "64 MiB").bytes("a.b", 1));
    assertTrue(variable("CCL_TLS", "Yes").tls());
    assertEquals(List.of(7000, 7001), variable("CCL_PORT_RANGE", "7000 - 7001").ports());
    assertThrows(IllegalArgumentException.class, variable("CCL_PORT_RANGE", "7001-7000")::ports);
    assertThrows(IllegalArgumentException.class, variable("CCL_TLS", "maybe")::tls);
  }
}
