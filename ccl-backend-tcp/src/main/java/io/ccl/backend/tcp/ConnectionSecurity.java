package io.ccl.backend.tcp;

import io.ccl.spi.Settings;

/** Whether and how a connection is encrypted. The ordinals are part of the wire format. */
enum ConnectionSecurity {
  PLAIN("no TLS"),
  TOKEN_TLS("TLS 1.3 keyed from the job's token"),
  CONTEXT_TLS("TLS 1.3 with the caller's SSLContext");

  private final String description;

  ConnectionSecurity(String description) {
    this.description = description;
  }

  static ConnectionSecurity of(Settings settings) {
    if (!settings.tls()) {
      return PLAIN;
    }
    return settings.sslContext().isPresent() ? CONTEXT_TLS : TOKEN_TLS;
  }

  String description() {
    return description;
  }
}
