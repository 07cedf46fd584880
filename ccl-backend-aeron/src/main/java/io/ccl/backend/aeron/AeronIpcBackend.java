package io.ccl.backend.aeron;

/** Host devices, and a transport over Aeron's shared memory, for ranks on one host. */
public final class AeronIpcBackend extends AeronBackend {
  /** For {@link java.util.ServiceLoader}. */
  public AeronIpcBackend() {
    super(MediaType.IPC);
  }
}
