import org.jspecify.annotations.NullMarked;

/** The backends {@code cuda} and {@code nccl}, and their interop with other CUDA code. */
@NullMarked
module io.ccl.backend.nccl {
  requires transitive io.ccl.api;
  requires jcuda;
  requires java.logging; // JCuda needs it, but as an automatic module cannot require it.

  exports io.ccl.backend.nccl;

  provides io.ccl.spi.Backend with
      io.ccl.backend.nccl.provider.CudaBackend,
      io.ccl.backend.nccl.provider.NcclBackend;
}
