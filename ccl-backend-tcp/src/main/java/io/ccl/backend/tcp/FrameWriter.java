package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.FrameFormat.HEADER_BYTES;

import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Writes each send as frames. Native memory is written to the socket directly. Arrays go through a
 * staging buffer. So does the start of each frame, so that it shares a system call with its header:
 * a gathering write would allocate. Bytes are reported as taken only once the channel has accepted
 * them.
 */
final class FrameWriter {
  private static final int SMALL_STAGING_BYTES = 8 * 1024;
  private static final int WRITE_BYTES = 256 * 1024;
  private static final int STAGING_BYTES = HEADER_BYTES + WRITE_BYTES;

  /** Up to this length, copying the whole frame is cheaper than a second system call. */
  private static final int COPY_WHOLE_BYTES = 128 * 1024;

  /**
   * With the header, this fills one packet on loopback, or one TCP segmentation offload on a
   * network.
   */
  private static final int COPY_START_BYTES = 63 * 1024;

  private final TcpChannel channel;
  private final Arena arena;
  private final BufferViews views;
  private StagingBuffer staging;
  private int frameNumber;

  /** How many bytes of the current frame have not been reported as taken. */
  private int rest;

  /**
   * How many of those the channel has accepted: less than a granule, and negative until the header
   * is written.
   */
  private int written;

  FrameWriter(TcpChannel channel, Arena arena, BufferViews views) {
    this.channel = channel;
    this.arena = arena;
    this.views = views;
    this.staging = StagingBuffer.allocate(arena, SMALL_STAGING_BYTES);
  }

  /** See {@link io.ccl.spi.RankTransport#trySend}. */
  long send(long stamp, HostMemory source, long offset, long bytes) throws IOException {
    if (rest == 0) {
      beginFrame(
          stamp, source.segment(), offset, (int) Math.min(bytes, FrameFormat.MAX_PAYLOAD_BYTES));
    } else if (bytes < rest) {
      throw new IllegalStateException("the rest of an offer must be offered before anything else");
    }
    ByteBuffer next = staging.buffer();
    if (!next.hasRemaining()) {
      int length = Math.min(rest - written, WRITE_BYTES);
      next =
          source.segment().isNative()
              ? views.of(source, offset + written, length)
              : stage(source.segment(), offset + written, 0, length);
    }
    written += channel.write(next);
    if (written <= 0) {
      return 0;
    }
    int taken = FrameFormat.wholeGranules(written, rest);
    written -= taken;
    rest -= taken;
    return taken;
  }

  private void beginFrame(long stamp, MemorySegment source, long offset, int length) {
    int copied =
        source.isNative() && length > COPY_WHOLE_BYTES
            ? COPY_START_BYTES
            : Math.min(length, WRITE_BYTES);
    stage(source, offset, HEADER_BYTES, copied);
    MemorySegment header = staging.segment();
    header.set(FrameFormat.LONG, FrameFormat.STAMP_OFFSET, stamp);
    header.set(FrameFormat.INT, FrameFormat.LENGTH_OFFSET, length);
    header.set(FrameFormat.INT, FrameFormat.NUMBER_OFFSET, frameNumber++);
    rest = length;
    written = -HEADER_BYTES;
  }

  private ByteBuffer stage(MemorySegment source, long offset, int at, int length) {
    if (at + length > staging.capacity()) {
      staging = StagingBuffer.allocate(arena, STAGING_BYTES);
    }
    MemorySegment.copy(source, offset, staging.segment(), at, length);
    return staging.buffer().clear().limit(at + length);
  }
}
