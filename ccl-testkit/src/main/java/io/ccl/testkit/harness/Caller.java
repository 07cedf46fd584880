package io.ccl.testkit.harness;

import io.ccl.testkit.calls.Call;
import io.ccl.testkit.calls.Leeway;
import io.ccl.testkit.calls.Outcome;
import java.util.List;

/** Ranks that make and check calls, whether they are threads or processes. */
public interface Caller {
  /** Returns each rank's outcome. */
  List<Outcome> call(Call call, Leeway leeway);
}
