import org.jspecify.annotations.NullMarked;

/** Host devices, and transports between threads and over shared memory. */
@NullMarked
module io.ccl.backend.cpu {
  requires transitive io.ccl.api;
  requires static jdk.incubator.vector;

  exports io.ccl.backend.cpu;

  provides io.ccl.spi.Backend with
      io.ccl.backend.cpu.provider.CpuBackend;
}
