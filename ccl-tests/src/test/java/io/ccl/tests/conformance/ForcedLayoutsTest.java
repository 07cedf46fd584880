package io.ccl.tests.conformance;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.TestFactory;

/** Runs the rules for records, offsets and scans under every algorithm. */
class ForcedLayoutsTest {
  @TestFactory
  Stream<DynamicContainer> everyAlgorithm() {
    return Stream.of(
            "ring",
            "direct",
            "one-shot",
            "binomial-tree",
            "pipeline",
            "pairwise",
            "log-step",
            "dissemination",
            "hierarchical")
        .map(name -> DynamicContainer.dynamicContainer(name, forcing(name).rules()));
  }

  private static BackendConformance forcing(String algorithm) {
    return new BackendConformance() {
      @Override
      protected Fixture fixture() {
        return Fixture.of("cpu").setting("algorithm", algorithm).only("C14", "C15", "C16");
      }
    };
  }
}
