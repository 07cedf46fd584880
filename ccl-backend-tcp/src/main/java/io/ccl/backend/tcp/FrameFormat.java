package io.ccl.backend.tcp;

import io.ccl.spi.RankTransport;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * The format of a lane's stream: one frame for each send, or for each GiB of a longer one.
 *
 * <pre>stamp (8) | length (4) | frame number (4) | payload (length)      little-endian</pre>
 */
final class FrameFormat {
  static final int STAMP_OFFSET = 0;
  static final int LENGTH_OFFSET = 8;
  static final int NUMBER_OFFSET = 12;
  static final int HEADER_BYTES = 16;
  static final int MAX_PAYLOAD_BYTES = 1 << 30;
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
