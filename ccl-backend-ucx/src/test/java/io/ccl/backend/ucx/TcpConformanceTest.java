package io.ccl.backend.ucx;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class TcpConformanceTest extends BackendConformance {
  @BeforeAll
  static void needsUcx() {
    InstalledUcx.require();
  }

  @Override
  protected Fixture fixture() {
    return Fixture.of("ucx")
        .setting("ucx.transports", "tcp,self")
        .only("L", "T", "C1", "C4", "C9", "C18", "M", "F");
  }
}
