/** A ccl backend over Unix domain sockets. */
module com.example.sockets {
  requires io.ccl.api;
  requires io.ccl.backend.cpu;

  provides io.ccl.spi.Backend with
      com.example.sockets.SocketBackend;
}
