package io.ccl.testkit.harness;

import io.ccl.testkit.calls.CallOutcome;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.Tolerance;
import java.util.List;

/** Ranks that make and check calls, whether they are threads or processes. */
public interface CallRunner {
  /** Returns each rank's outcome. */
  List<CallOutcome> call(TestCall call, Tolerance tolerance);
}
