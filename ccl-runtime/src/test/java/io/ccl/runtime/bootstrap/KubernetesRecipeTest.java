package io.ccl.runtime.bootstrap;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class KubernetesRecipeTest {
  /** A pod that waits in a join is not ready, so by default the others could not resolve it. */
  @Test
  void theServiceNamesPodsThatAreNotReady() throws IOException {
    String manual = Files.readString(Path.of("../docs/clusters.md"));
    int start = manual.indexOf("kind: Service");
    String service = manual.substring(start, manual.indexOf("---", start));
    assertTrue(service.contains("publishNotReadyAddresses: true"), service);
  }
}
