package io.ccl.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.opentest4j.TestAbortedException;

/** Tests the kit: each broken backend must fail the rule that it breaks. */
@Tag("slow")
class BrokenBackendsTest {
  private static final List<String> FAILURES_FOUND_AT_A_DEADLINE =
      List.of("stuck", "from rank", "did not return", "have grown the process");

  @Test
  void theBackendWithNoFlawPasses() throws Throwable {
    run(fixture(new FlawedBackend(null)).only("D", "T", "L"));
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "INT_RING_POSITION")
  void eachFlawFailsItsRule(Flaw flaw) throws Throwable {
    assumeTrue(
        !flaw.rule.equals("L4") || Files.isDirectory(Path.of("/proc/self")), "it needs /proc");
    try (FlawedBackend backend = new FlawedBackend(flaw)) {
      Fixture fixture = fixture(backend).only(flaw.rule);
      String failureText =
          failureText(
              FAILURES_FOUND_AT_A_DEADLINE.contains(flaw.failureText)
                  ? fixture
                      .setting("timeout", "1m")
                      .deadline(Duration.ofSeconds(flaw.rule.equals("L4") ? 4 : 2))
                  : fixture);
      assertTrue(failureText.startsWith("flawed breaks rule " + flaw.rule + ": "), failureText);
      assertTrue(failureText.contains(flaw.failureText), failureText);
      assertTrue(
          failureText.contains("-Dtestkit.rules=" + flaw.rule + " -Dtestkit.seed="), failureText);
    }
  }

  @Test
  void aRingPositionOf32BitsIsRejectedByTheThoroughProfile() throws Throwable {
    Properties properties = (Properties) System.getProperties().clone();
    System.setProperty("testkit.profile", "thorough");
    System.setProperty("testkit.seed", "1");
    try {
      eachFlawFailsItsRule(Flaw.INT_RING_POSITION);
    } finally {
      System.setProperties(properties);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"PUBLISHED_BEFORE_COPY", "FREED_BEFORE_READ"})
  void reorderedRingStepsPassWhenALockHidesThem(Flaw flaw) throws Throwable {
    run(fixture(new FlawedBackend(flaw, true)).only("T10"));
  }

  /** This ensures that the first rule to fail points at the actual flaw. */
  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.MATCH_NONE,
      names = {"LEAKED_.*"})
  void eachFlawPassesTheEarlierRulesOfItsPart(Flaw flaw) throws Throwable {
    String part = flaw.rule.substring(0, 1);
    String[] earlier =
        IntStream.range(1, Integer.parseInt(flaw.rule.substring(1)))
            .mapToObj(number -> part + number)
            .toArray(String[]::new);
    if (earlier.length > 0) {
      run(fixture(new FlawedBackend(flaw)).only(earlier));
    }
  }

  @Test
  void aFailureShrinksAndNamesTheFirstWrongRankAndIndex() {
    String failureText = failureText(fixture(new FlawedBackend(Flaw.WRONG_TAIL)).only("D5"));
    assertTrue(failureText.contains("target[16] is"), failureText);
    assertTrue(failureText.contains("count=17, targetOffset=0, sourceOffset=0"), failureText);
    failureText =
        failureText(fixture(new FlawedBackend(Flaw.ROTATED_BLOCKS)).ranks(2, 3).only("C2"));
    assertTrue(failureText.contains("rank 0: out[0] is"), failureText);
    assertTrue(
        failureText.contains(
            "case: reduceScatter int32 SUM on 2 ranks, count 1, out of place, offset 0"),
        failureText);
  }

  @Test
  void undeclaredNativeCollectivesFailN1() {
    String failureText = failureText(Fixture.of(new FlawedBackend(Flaw.ROTATED_BLOCKS)).only("N1"));
    assertTrue(failureText.contains("withNativeCollectives()"), failureText);
  }

  @Test
  void aBackendThatAlwaysHangsCostsOnlyAFewDeadlines() {
    Fixture fixture =
        fixture(new FlawedBackend(Flaw.BLOCKING_SEND))
            .only("T1", "T8", "T9", "T10")
            .deadline(Duration.ofMillis(300));
    try (Stream<DynamicTest> rules = suite(fixture).rules()) {
      List<DynamicTest> tests = rules.toList();
      tests.subList(0, 3).forEach(test -> assertThrows(AssertionError.class, test.getExecutable()));
      String reason =
          assertThrows(TestAbortedException.class, tests.get(3).getExecutable()).getMessage();
      assertTrue(reason.startsWith("3 rules have hung"), reason);
    }
  }

  @Test
  void aSkippedRuleGivesItsReason() {
    Fixture correct = Fixture.of(new FlawedBackend(null));
    assertEquals(
        "the fixture does not declare withLinkEvidence()", whySkipped(correct.only("T18")));
    assertEquals(
        "it needs 2 ranks, and the fixture allows 1", whySkipped(correct.ranks(1).only("T2")));
    assertEquals("not today", whySkipped(correct.skip("D", "not today").only("D3")));
    assertEquals(
        "the backend has no transport of its own",
        whySkipped(Fixture.of(new OpaqueBackend("opaque", (_, _) -> null)).only("T2")));
  }

  private static Fixture fixture(FlawedBackend backend) {
    Fixture fixture = Fixture.of(backend).withLinkEvidence();
    return backend.hasNatives() ? fixture.withNativeCollectives() : fixture;
  }

  private static String failureText(Fixture fixture) {
    return assertThrows(AssertionError.class, () -> run(fixture)).getMessage();
  }

  private static String whySkipped(Fixture fixture) {
    return assertThrows(TestAbortedException.class, () -> run(fixture)).getMessage();
  }

  private static BackendConformance suite(Fixture fixture) {
    return new BackendConformance() {
      @Override
      protected Fixture fixture() {
        return fixture;
      }
    };
  }

  private static void run(Fixture fixture) throws Throwable {
    try (Stream<DynamicTest> rules = suite(fixture).rules()) {
      List<DynamicTest> tests = rules.toList();
      assertFalse(tests.isEmpty());
      for (DynamicTest test : tests) {
        test.getExecutable().execute();
      }
    }
  }
}
