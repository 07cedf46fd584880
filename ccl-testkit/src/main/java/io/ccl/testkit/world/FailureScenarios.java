package io.ccl.testkit.world;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclOptions;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.ThreadWorld;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** What the rules about failures have in common. */
final class FailureScenarios {
  private static final Duration SHORT_TIMEOUT = Duration.ofMillis(400);

  private FailureScenarios() {}

  /** Lends a world with the shortest timeout under which its ranks manage to meet. */
  static void withShortTimeout(RuleRunner kit, int ranks, Consumer<ThreadWorld> body) {
    AtomicBoolean met = new AtomicBoolean();
    for (Duration timeout = SHORT_TIMEOUT; !met.get(); timeout = timeout.multipliedBy(3)) {
      CclOptions options = kit.rigs().options().timeout(timeout).build();
      try {
        kit.rigs()
            .inNewWorld(
                kit.ranks(2, ranks),
                options,
                world -> {
                  met.set(true);
                  body.accept(world);
                });
      } catch (AssertionError failure) {
        if (met.get() || timeout.multipliedBy(3).compareTo(kit.subject().patience()) > 0) {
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
