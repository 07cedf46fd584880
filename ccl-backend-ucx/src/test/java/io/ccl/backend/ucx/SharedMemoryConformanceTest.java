package io.ccl.backend.ucx;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import org.junit.jupiter.api.BeforeAll;

class SharedMemoryConformanceTest extends BackendConformance {
  @BeforeAll
  static void needsUcx() {
    InstalledUcx.require();
  }

  @Override
  protected Fixture fixture() {
    return Fixture.of("ucx")
        .setting("ucx.transports", "sm,self")
        .only("L", "T", "C", "O", "G", "M", "F");
  }
}
