package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.MismatchException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Runs ranks as threads, with a deadline on every wait. */
final class ThreadRanks {
  static final Duration DEADLINE = Duration.ofSeconds(60);

  private ThreadRanks() {}

  static CclOptions.Builder options() {
    return CclOptions.builder().backend("cpu").timeout(DEADLINE);
  }

  static void run(int ranks, Consumer<Communicator> body) {
    Ccl.run(ranks, options().build(), body);
  }

  /** Expects every rank to learn of a disagreement, by its next call at the latest. */
  static void expectMismatch(int ranks, Consumer<Communicator> body, String... mentioned) {
    run(
        ranks,
        world ->
            assertMentions(
                assertThrows(
                    MismatchException.class,
                    () -> {
                      body.accept(world);
                      world.barrier();
                    }),
                mentioned));
  }

  static void assertMentions(Throwable failure, String... mentioned) {
    for (String text : mentioned) {
      assertTrue(
          String.valueOf(failure.getMessage()).contains(text),
          () -> "no \"" + text + "\" in " + failure);
    }
  }

  /**
   * Polls without calling ccl itself, so that only a background thread can make the condition true.
   */
  static void until(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertTrue(System.nanoTime() - start < DEADLINE.toNanos(), "the condition never held");
      pause(1);
    }
  }

  static void pause(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
