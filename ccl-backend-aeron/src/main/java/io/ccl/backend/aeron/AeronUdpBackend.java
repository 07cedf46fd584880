package io.ccl.backend.aeron;

/** Host devices, and a transport over Aeron's reliable UDP, which is not encrypted. */
public final class AeronUdpBackend extends AeronBackend {
  /** For {@link java.util.ServiceLoader}. */
  public AeronUdpBackend() {
    super(MediaType.UDP);
  }
}
