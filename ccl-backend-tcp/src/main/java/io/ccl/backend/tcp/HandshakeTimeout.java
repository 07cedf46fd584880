package io.ccl.backend.tcp;

import io.ccl.spi.Settings;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The time limits of a handshake.
 *
 * @param silence how long the other end may take to answer
 * @param shortage how long either end may be out of descriptors. It is below the job's timeouts, so
 *     that the user sees the real cause.
 */
record HandshakeTimeout(Duration silence, Duration shortage) {
  private static final Duration MAX_SHORTAGE = Duration.ofSeconds(5);

  static HandshakeTimeout of(Settings settings) {
    Duration silence = settings.heartbeatTimeout();
    return new HandshakeTimeout(
        silence,
        Collections.min(
            List.of(MAX_SHORTAGE, silence.dividedBy(2), settings.timeout().dividedBy(2))));
  }
}
