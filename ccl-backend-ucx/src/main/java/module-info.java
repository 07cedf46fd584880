import org.jspecify.annotations.NullMarked;

/** The backend {@code ucx}: a transport on the system's UCX library. */
@NullMarked
module io.ccl.backend.ucx {
  requires io.ccl.api;
  requires io.ccl.backend.cpu;

  provides io.ccl.spi.Backend with
      io.ccl.backend.ucx.UcxBackend;
}
