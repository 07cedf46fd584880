package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.ThreadWorld;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** What the rules about failures have in common. */
final class FailureScenarios {
  private static final Duration SHORT_TIMEOUT = Duration.ofMillis(400);

  private FailureScenarios() {}

  /**
   * Runs the body with a new world that has a short timeout. The timeout is tripled for as long as
   * it is too short for the ranks to join.
   */
  static void withShortTimeout(RuleRunner runner, int ranks, Consumer<ThreadWorld> body) {
    withShortTimeout(runner, ranks, (world, _) -> body.accept(world));
  }

  /** As the other form, and gives the body the timeout too. */
  static void withShortTimeout(
      RuleRunner runner, int ranks, BiConsumer<ThreadWorld, Duration> body) {
    AtomicBoolean joined = new AtomicBoolean();
    for (Duration timeout = SHORT_TIMEOUT; !joined.get(); timeout = timeout.multipliedBy(3)) {
      Duration chosen = timeout;
      CclOptions options = runner.openRanks().options().timeout(timeout).build();
      try {
        runner
            .openRanks()
            .inNewWorld(
                runner.ranks(2, ranks),
                options,
                world -> {
                  joined.set(true);
                  body.accept(world, chosen);
                });
      } catch (AssertionError failure) {
        if (joined.get() || timeout.multipliedBy(3).compareTo(runner.underTest().waitLimit()) > 0) {
          throw failure;
        }
      }
    }
  }

  /** Fails unless each pattern is found in the exception's message. */
  static void assertMentions(Throwable thrown, String... patterns) {
    for (String pattern : patterns) {
      assertTrue(
          Pattern.compile(pattern).matcher(String.valueOf(thrown.getMessage())).find(),
          () -> "the message should mention /" + pattern + "/: " + thrown);
    }
  }
}
