package io.ccl.backend.tcp;

import io.ccl.spi.RankTransport;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * The format of a lane's stream: one frame per offer, or per gibibyte of it.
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

  /** Returns how much may change hands when {@code ready} of a frame's last bytes are at hand. */
  static int wholeGranules(int ready, int rest) {
    return ready >= rest ? rest : ready & -RankTransport.GRANULE;
  }
}
