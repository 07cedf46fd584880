import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.opentest4j.TestAbortedException;

/** Runs the conformance kit in one configuration, and exits with 0 if no rule failed. */
final class KitRun extends BackendConformance {
  /** How the kit is run. */
  enum Configuration {
    ONE_RANK,
    STAGED,
    PROCESSES,
    THREADS
  }

  // A line that starts with one of these gives a rule's outcome, and then its number.
  static final String PASSED = "passed";
  static final String SKIPPED = "skipped";

  private final Configuration configuration;

  private KitRun(Configuration configuration) {
    this.configuration = configuration;
  }

  static void main(String[] arguments) {
    int passed = 0;
    int skipped = 0;
    int failed = 0;
    try (Stream<DynamicTest> rules = new KitRun(Configuration.valueOf(arguments[0])).rules()) {
      for (DynamicTest rule : rules.toList()) {
        System.out.println(rule.getDisplayName());
        String id = rule.getDisplayName().split("\\W", 2)[0];
        try {
          rule.getExecutable().execute();
          passed++;
          System.out.println(PASSED + " " + id);
        } catch (TestAbortedException e) {
          skipped++;
          System.out.println(SKIPPED + " " + id + " " + e.getMessage());
        } catch (Throwable e) {
          e.printStackTrace(System.out);
          failed++;
        }
      }
    }
    System.out.printf("%d rules passed, %d skipped, %d failed%n", passed, skipped, failed);
    Runtime.getRuntime().halt(failed == 0 && passed > 0 ? 0 : 1); // Exit even if a rank hangs.
  }

  @Override
  protected Fixture fixture() {
    Fixture nccl = Fixture.of("nccl").withNativeCollectives().withInexactNativeArithmetic();
    Fixture fixture =
        switch (configuration) {
          case ONE_RANK -> nccl.ranks(1);
          case STAGED ->
              Fixture.of("cuda")
                  .setting("cuda.device", "0")
                  .ranks(2)
                  .only("C", "O", "G", "M", "F", "L");
          // The kit runs no other rules on processes.
          case PROCESSES ->
              nccl.processes("--enable-native-access=ALL-UNNAMED")
                  .ranks(2)
                  .only("C2", "C3", "C4", "C5", "C10");
          case THREADS -> nccl.ranks(2).only("N", "C1", "C9", "M", "F");
        };
    return fixture.deadline(Duration.ofSeconds(60));
  }
}
