import org.jspecify.annotations.NullMarked;

/**
 * The backends {@code aeron-ipc} and {@code aeron-udp}. They need the JVM flag {@code --add-exports
 * java.base/jdk.internal.misc=org.agrona}, or {@code =ALL-UNNAMED} on the class path.
 */
@NullMarked
module io.ccl.backend.aeron {
  requires io.aeron.client;
  requires io.aeron.driver;
  requires io.ccl.api;
  requires io.ccl.backend.cpu;
  requires org.agrona;

  provides io.ccl.spi.Backend with
      io.ccl.backend.aeron.AeronIpcBackend,
      io.ccl.backend.aeron.AeronUdpBackend;
}
