import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Runs the JUnit tests of a module, and exits with 1 unless some passed and none failed. */
void main(String[] args) {
  var request =
      LauncherDiscoveryRequestBuilder.request()
          .selectors(DiscoverySelectors.selectModule(args[0]))
          .build();
  var listener = new SummaryGeneratingListener();
  LauncherFactory.create().execute(request, listener);
  var summary = listener.getSummary();
  summary.printFailuresTo(new PrintWriter(System.out, true));
  long passed = summary.getTestsSucceededCount();
  long failed = summary.getTotalFailureCount();
  IO.println(passed + " tests passed, and " + failed + " failed");
  System.exit(passed > 0 && failed == 0 ? 0 : 1);
}
