import org.jspecify.annotations.NullMarked;

/** The backend {@code tcp}: authenticated TCP connections, with TLS 1.3 on request. */
@NullMarked
module io.ccl.backend.tcp {
  requires io.ccl.api;
  requires io.ccl.backend.cpu;
  requires jdk.net;

  provides io.ccl.spi.Backend with
      io.ccl.backend.tcp.TcpBackend;
}
