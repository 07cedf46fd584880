import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.opentest4j.TestAbortedException;

/** Runs the conformance kit with no build tool. Arguments: a backend, or tls, and then rules. */
public final class QuickKit extends BackendConformance {
  private final Fixture fixture;

  private QuickKit(Fixture fixture) {
    this.fixture = fixture;
  }

  @Override
  protected Fixture fixture() {
    return fixture;
  }

  public static void main(String[] args) throws Throwable {
    Fixture backend =
        args[0].equals("tls") ? Fixture.of("tcp").setting("tls", "true") : Fixture.of(args[0]);
    Fixture fixture = backend.joined().ranks(1, 3).only(Arrays.copyOfRange(args, 1, args.length));
    int passed = 0;
    try (Stream<DynamicTest> rules = new QuickKit(fixture).rules()) {
      for (DynamicTest rule : rules.toList()) {
        try {
          rule.getExecutable().execute();
          passed++;
        } catch (TestAbortedException skipped) {
          // The kit's summary lists it.
        }
      }
    }
    System.exit(passed > 0 ? 0 : 1);
  }
}
