import org.jspecify.annotations.NullMarked;

/** The {@code ccl} command line. It has no API. */
@NullMarked
module io.ccl.cli {
  requires com.fasterxml.jackson.databind;
  requires info.picocli;
  requires io.ccl.api;
  requires java.compiler;
  requires java.logging;
  requires jdk.compiler;
  requires jdk.management;

  opens io.ccl.cli to
      info.picocli;
  opens io.ccl.cli.bench to
      com.fasterxml.jackson.databind,
      info.picocli;
  opens io.ccl.cli.doctor to
      info.picocli;
  opens io.ccl.cli.launch to
      info.picocli;
  opens io.ccl.cli.probe to
      info.picocli;
  opens io.ccl.cli.run to
      info.picocli;
  opens io.ccl.cli.status to
      info.picocli;
  opens io.ccl.cli.trace to
      info.picocli;

  uses io.ccl.spi.Backend;
}
