package io.ccl.runtime.bootstrap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeListTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "gpu[08-10,012],cpu7 | gpu08 gpu09 gpu10 gpu012 cpu7",
        "n[9-10] | n9 n10",
        "r[2,4]n[0-1].site | r2n0.site r2n1.site r4n0.site r4n1.site"
      })
  void expandsAsSlurmDoes(String list, String names) {
    assertEquals(names, String.join(" ", NodeList.expand(list)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a,", "n[1", "n[]", "n[3-1]", "--all", "a b", "n[0-99999999999]"})
  void refusesAnythingElse(String list) {
    String message =
        assertThrows(IllegalArgumentException.class, () -> NodeList.expand(list)).getMessage();
    assertTrue(message.contains("SLURM_STEP_NODELIST"), message);
  }
}
