package io.ccl.backend.tcp;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class RailsConformanceTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("tcp").setting("tcp.rails", "3").withLinkEvidence().only("T");
  }
}
