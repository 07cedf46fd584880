package io.ccl.testkit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test method on several ranks at once, each on its own thread and with its own {@link
 * io.ccl.Communicator} as a parameter. If the test fails, its message lists what each rank threw,
 * earliest first.
 *
 * {@snippet :
 * @RankTest(ranks = {1, 4})
 * void countsTheRanks(Communicator world) {
 *   int[] one = {1};
 *   world.allReduce(one, ReduceOp.SUM);
 *   assertEquals(world.size(), one[0]);
 * }
 * }
 *
 * <p>The ranks share the test instance and any other parameters. Methods that run before and after
 * a test run once for each world size, not for each rank.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(RankExtension.class)
@SuppressWarnings("exports") // Only JUnit needs the extension, and the package is open to it.
public @interface RankTest {
  /** Returns the world sizes. The method runs as a separate test for each. */
  int[] ranks();

  /** Returns settings as {@code name=value}, such as {@code backend=tcp}. */
  String[] settings() default {};

  /**
   * Returns how long the ranks may take. After that the test fails, with the stack trace of each
   * rank that is still running.
   */
  int deadlineSeconds() default 60;
}
