package io.ccl.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.testkit.harness.Profile;
import io.ccl.testkit.harness.Rule;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class FixtureTest {
  private final Fixture fixture = Fixture.of("absent");

  @Test
  void changesLeaveTheOriginalAlone() {
    Fixture changed = fixture.ranks(4, 2, 4).only("N", "F3").withLinkEvidence();
    Profile quick = new Profile(false, 1, List.of());
    assertEquals(List.of(2, 4), changed.underTest(quick).sizes());
    assertEquals(
        List.of("N1", "N2", "N3", "N4", "F3"),
        Rules.ALL.stream().filter(changed::selects).map(Rule::id).toList());
    assertEquals(List.of(1, 2, 3, 5), fixture.underTest(quick).sizes());
    assertTrue(fixture.underTest(quick).abilities().isEmpty());
    assertTrue(Rules.ALL.stream().allMatch(fixture::selects));
  }

  @Test
  void invalidArgumentsAreRefusedAtOnce() {
    assertRefused("no rule or part \"T99\"", () -> fixture.only("T99"));
    assertRefused("no rule or part \"X\"", () -> fixture.skip("X", "why not"));
    assertRefused("takes a reason", () -> fixture.skip("T1", " "));
    assertRefused("from 1 to 64", () -> fixture.ranks(0, 2));
    assertRefused("from 1 to 64", fixture::ranks);
    assertRefused("must be positive", () -> fixture.deadline(Duration.ZERO));
    assertRefused("0 backends are named \"absent\"", () -> TestBackends.named("absent"));
  }

  @Test
  void aMistypedPropertyIsRefused() {
    for (String property : List.of("testkit.profile", "testkit.seed")) {
      String before = System.getProperty(property, "");
      System.setProperty(property, "thourough");
      try {
        assertRefused(property + " is \"thourough\"", Profile::fromSystemProperties);
      } finally {
        System.setProperty(property, before);
      }
    }
  }

  private static void assertRefused(String text, Executable mistake) {
    String message = assertThrows(IllegalArgumentException.class, mistake).getMessage();
    assertTrue(message.contains(text), message);
  }
}
