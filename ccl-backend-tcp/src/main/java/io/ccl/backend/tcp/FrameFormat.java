package io.ccl.backend.tcp;

import io.ccl.spi.RankTransport;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * The format of a connection's stream. A send becomes one data frame, or several if it is long.
 *
 * <pre>
 * stamp (8) | length (4) | number (4) | acknowledged (4) | unused (4) | payload     little-endian
 * </pre>
 *
 * <p>A link numbers its data frames from 0, across all its connections. The numbers wrap, so they
 * are compared by subtracting. Every frame says how many data frames its sender has consumed.
 */
final class FrameFormat {
  static final int STAMP_OFFSET = 0;
  static final int LENGTH_OFFSET = 8;
  static final int NUMBER_OFFSET = 12;
  static final int ACKNOWLEDGED_OFFSET = 16;
  static final int HEADER_BYTES = 24;
  static final int MAX_PAYLOAD_BYTES = 256 * 1024;

  /** In place of a length: the frame only acknowledges. */
  static final int NO_DATA = 0;

  /** In place of a length: the sender has closed its transport, so do not connect again. */
  static final int GOODBYE = -1;

  static final ValueLayout.OfLong LONG =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  static final ValueLayout.OfInt INT =
      ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  private FrameFormat() {}

  /**
   * Returns how many bytes may be passed on when {@code ready} of a frame's remaining {@code rest}
   * bytes are available: all of them, or a whole number of granules.
   */
  static int wholeGranules(int ready, int rest) {
    return ready >= rest ? rest : ready & -RankTransport.GRANULE;
  }
}
