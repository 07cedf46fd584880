package io.ccl.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.testkit.harness.Rule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class SpecTest {
  private static final Pattern RULE = Pattern.compile("\\*\\*([A-Z][0-9]+)\\. ([^*]+)\\.\\*\\*");

  @Test
  void everyRuleHasATestAndEveryTestARule() throws IOException {
    String spec = Files.readString(Path.of("../docs/spec.md")).replaceAll("\\s+", " ");
    assertEquals(
        RULE.matcher(spec).results().map(rule -> rule.group(1) + ": " + rule.group(2)).toList(),
        Rules.ALL.stream().map(Rule::toString).toList());
  }
}
