package io.ccl.testkit.harness;

import io.ccl.testkit.calls.Tolerance;
import io.ccl.testkit.harness.BackendUnderTest.Ability;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.RandomGenerator;
import net.jqwik.api.Shrinkable;
import net.jqwik.api.sessions.JqwikSession;
import org.jspecify.annotations.Nullable;
import org.opentest4j.TestAbortedException;

/**
 * Runs rules against one backend. It provides them with open ranks and seeded test cases, and
 * shrinks a case that fails.
 */
public final class RuleRunner implements AutoCloseable {
  private static final int GENERATOR_SIZE = 1000;
  private static final Duration MAX_SHRINKING = Duration.ofSeconds(10);
  private static final Duration SHRINKING_DEADLINE = Duration.ofSeconds(4);
  private static final int MAX_HANGS = 3;

  private final BackendUnderTest underTest;
  private final Profile profile;
  private final Random random = new Random(0);
  private OpenRanksCache openRanks;
  private int hangs;

  public RuleRunner(BackendUnderTest underTest, Profile profile) {
    this.underTest = underTest;
    this.profile = profile;
    this.openRanks = new OpenRanksCache(underTest);
  }

  /**
   * Runs a rule's test. Its cases depend on the seed and the rule alone.
   *
   * @param closeAfter whether to close the shared ranks after the rule; a failure to close then
   *     fails the rule
   */
  public void run(Rule rule, boolean closeAfter) {
    if (hangs >= MAX_HANGS) {
      throw new TestAbortedException(MAX_HANGS + " rules have hung, and each takes a deadline");
    }
    random.setSeed(profile.seed() * 1_000_003 + rule.id().hashCode());
    try {
      try {
        rule.test().accept(this);
      } catch (TestAbortedException skip) {
        closeIf(closeAfter);
        throw skip;
      }
      closeIf(closeAfter);
    } catch (TestAbortedException skip) {
      throw skip;
    } catch (RuntimeException | AssertionError failure) {
      openRanks.discardAll();
      hangs += Hang.caused(failure) ? 1 : 0;
      throw new AssertionError(
          "%s breaks rule %s\n%s\nrepeat with -Dtestkit.rules=%s -Dtestkit.seed=%d -Dtestkit.profile=%s"
              .formatted(
                  underTest.name(),
                  rule,
                  RankThreads.describe(failure),
                  rule.id(),
                  profile.seed(),
                  profile.name()),
          failure);
    }
  }

  public BackendUnderTest underTest() {
    return underTest;
  }

  public Profile profile() {
    return profile;
  }

  public OpenRanksCache openRanks() {
    return openRanks;
  }

  /**
   * Returns {@code wanted}, or the fixture's largest world size if that is less. Skips the rule if
   * the fixture allows fewer than {@code least} ranks.
   */
  public int ranks(int least, int wanted) {
    int most = underTest.sizes().getLast();
    if (most < least) {
      throw new TestAbortedException(
          "it needs " + least + " ranks, and the fixture allows " + most);
    }
    return Math.min(wanted, most);
  }

  /** Returns the fixture's world sizes of 2 and more, or just 1 if it has no others. */
  public List<Integer> multiRankSizes() {
    List<Integer> plural = underTest.sizes().stream().filter(size -> size > 1).toList();
    return plural.isEmpty() ? underTest.sizes() : plural;
  }

  public boolean has(Ability ability) {
    return underTest.abilities().contains(ability);
  }

  /** Skips the rule unless the fixture declares an ability. */
  public void require(Ability ability) {
    if (!has(ability)) {
      throw new TestAbortedException("the fixture does not declare " + ability.method + "()");
    }
  }

  public Tolerance tolerance() {
    return has(Ability.INEXACT_NATIVE_ARITHMETIC) ? Tolerance.IF_NATIVE : Tolerance.NEVER;
  }

  /** Tests generated cases, and shrinks the first that fails. */
  public <T> void forAll(Arbitrary<T> cases, int tries, Consumer<T> test) {
    // jqwik keeps its generators' state in one store, which is not thread-safe.
    synchronized (RuleRunner.class) {
      JqwikSession.run(
          () -> {
            RandomGenerator<T> generator = cases.generator(GENERATOR_SIZE);
            for (int i = 0; i < tries; i++) {
              Shrinkable<T> sample = generator.next(random);
              Throwable failure = attempt(test, sample.value());
              if (failure != null) {
                throw shrink(sample, failure, test);
              }
            }
          });
    }
  }

  @Override
  public void close() {
    openRanks.discardAll();
  }

  private void closeIf(boolean close) {
    if (close) {
      openRanks.closeAll();
    }
  }

  /**
   * Searches for a smaller case that still fails. The search stops at the first case that hangs, as
   * one does when its last fragment is lost.
   */
  private <T> AssertionError shrink(Shrinkable<T> first, Throwable firstFailure, Consumer<T> test) {
    long end = System.nanoTime() + MAX_SHRINKING.toNanos();
    Shrinkable<T> smallest = first;
    Throwable failure = firstFailure;
    boolean hung = Hang.caused(failure);
    openRanks = new OpenRanksCache(underTest.withDeadlineOfAtMost(SHRINKING_DEADLINE));
    try {
      Iterator<Shrinkable<T>> candidates = smallest.shrink().iterator();
      while (!hung && System.nanoTime() - end < 0 && candidates.hasNext()) {
        Shrinkable<T> candidate = candidates.next();
        boolean smaller = candidate.distance().compareTo(smallest.distance()) < 0;
        Throwable again = smaller ? attempt(test, candidate.value()) : null;
        hung = again != null && Hang.caused(again);
        if (again != null && !hung) {
          smallest = candidate;
          failure = again;
          candidates = smallest.shrink().iterator();
        }
      }
    } finally {
      openRanks.discardAll();
      openRanks = new OpenRanksCache(underTest);
    }
    return new AssertionError(
        RankThreads.describe(failure) + "\ncase: " + smallest.value(), failure);
  }

  private <T> @Nullable Throwable attempt(Consumer<T> test, T value) {
    try {
      test.accept(value);
      return null;
    } catch (TestAbortedException skip) {
      throw skip;
    } catch (RuntimeException | AssertionError failure) {
      openRanks.discardAll();
      return failure;
    }
  }
}
