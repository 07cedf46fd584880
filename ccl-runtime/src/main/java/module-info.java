import org.jspecify.annotations.NullMarked;

/** Runs schedules on any backend. Internal to ccl. */
@NullMarked
module io.ccl.runtime {
  requires io.ccl.api;
  requires io.ccl.algorithms;
  requires static jdk.incubator.vector;
  requires static jdk.jfr;

  uses io.ccl.spi.Backend;

  provides io.ccl.internal.CclRuntime with
      io.ccl.runtime.comm.RuntimeProvider;
}
