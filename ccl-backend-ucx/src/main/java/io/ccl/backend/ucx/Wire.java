package io.ccl.backend.ucx;

import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Set;

/**
 * How a lane travels as tagged UCX messages. Each lane and sender has two tags.
 *
 * <p>On the first go <em>frames</em>: {@code stamp (8) | length (4) | kind (4) | payload}. A short
 * offer is copied into a DATA frame. A long one in native memory is announced by a frame, and goes
 * on the second tag in <em>pieces</em>, which UCX's rendezvous protocol moves with no copy.
 *
 * <p>The receiver may read a piece from the sender's memory after the sender has failed and reused
 * that memory. So it uses a piece only once a COMMIT frame shows that the send ended normally.
 */
final class Wire {
  static final int HEADER_BYTES = 16;
  static final int MAX_DATA_BYTES = 64 * 1024;
  static final int FRAME_BYTES = HEADER_BYTES + MAX_DATA_BYTES;

  /** Frames are below UCX's rendezvous threshold, so sending one never waits for a receive. */
  static final int LEAST_RENDEZVOUS_BYTES = FRAME_BYTES + 1024;

  static final int PIECE_BYTES = 256 * 1024;
  static final int PIECES_IN_FLIGHT = 4;
  static final int MAX_ANNOUNCED_BYTES = 1 << 30;

  static final int DATA = 1;
  static final int ANNOUNCE = 2;
  static final int COMMIT = 3;

  /** A synchronous send, which completes once the receiver has taken all earlier frames. */
  static final int MARKER = 4;

  /** The bits of a tag that say who sent it, and on which of its four tags. */
  static final long SENDER_MASK = 0xffff_ffffL;

  /** The JDK's scopes that nothing can close: automatic, global, and those of NIO buffers. */
  private static final Set<String> LASTING_SCOPES =
      Set.of("ImplicitSession", "GlobalSession", "HeapSession");

  private Wire() {}

  /** Returns the tag of a lane's frames. That of its pieces is one more. */
  static long tag(int secret, int sender, Lane lane) {
    return (long) secret << Integer.SIZE | 4L * sender | (lane == Lane.COLLECTIVE ? 0 : 2);
  }

  static void putHeader(MemorySegment frame, long stamp, int length, int kind) {
    frame.set(ValueLayout.JAVA_LONG, 0, stamp);
    frame.set(ValueLayout.JAVA_INT, 8, length);
    frame.set(ValueLayout.JAVA_INT, 12, kind);
  }

  static long stamp(MemorySegment frame) {
    return frame.get(ValueLayout.JAVA_LONG, 0);
  }

  static int length(MemorySegment frame) {
    return frame.get(ValueLayout.JAVA_INT, 8);
  }

  static int kind(MemorySegment frame) {
    return frame.get(ValueLayout.JAVA_INT, 12);
  }

  /**
   * Returns whether UCX may be given the memory's address. Another thread can close a shared arena
   * in the middle of a call, and UCX would then crash the JVM. Memory with an attachment is a
   * backend's, which the runtime keeps for the length of a call.
   */
  static boolean canLend(HostMemory memory) {
    return memory.segment().isNative()
        && (memory.attachment() != null
            || memory.isConfined()
            || LASTING_SCOPES.contains(memory.segment().scope().getClass().getSimpleName()));
  }
}
