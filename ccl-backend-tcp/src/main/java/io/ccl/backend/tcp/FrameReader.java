package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.FrameFormat.HEADER_BYTES;

import io.ccl.spi.FragmentSink;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Reads frames into a buffer that fits the processor's cache, from which a sink copies or reduces.
 * The length in a header is never used to size an allocation.
 */
final class FrameReader {
  private static final int SMALL_STAGING_BYTES = TcpChannel.READ_ROOM + 1024;
  private static final int STAGING_BYTES = 256 * 1024 + 1024;

  private final TcpChannel channel;
  private final Arena arena;
  private StagingBuffer staging;
  private int start;
  private int end;
  private int frameNumber;
  private long stamp;

  /** How many bytes of the current frame have not been consumed. */
  private int rest;

  private long readBytes;
  private @Nullable String endReason;

  FrameReader(TcpChannel channel, Arena arena) {
    this.channel = channel;
    this.arena = arena;
    this.staging = StagingBuffer.allocate(arena, SMALL_STAGING_BYTES);
  }

  /** See {@link io.ccl.spi.RankTransport#tryReceive}. */
  long receive(FragmentSink sink) {
    if (!hasFragment()) {
      return 0;
    }
    int consumed = (int) sink.accept(stamp, staging.memory(), start, fragmentBytes());
    start += consumed;
    rest -= consumed;
    return consumed;
  }

  /** Returns whether there are bytes for a sink. It reads from the socket at most once. */
  boolean hasFragment() {
    return parse() || (fill() && parse());
  }

  /**
   * Returns why the stream has ended, or null. It is null until all earlier data has been consumed.
   */
  @Nullable String endReason() {
    return endReason;
  }

  /** Stops reading. */
  void end(String reason) {
    if (endReason == null) {
      endReason = reason;
      start = end;
    }
  }

  long readBytes() {
    return readBytes;
  }

  private int fragmentBytes() {
    return FrameFormat.wholeGranules(end - start, rest);
  }

  private boolean parse() {
    if (rest == 0 && end - start >= HEADER_BYTES) {
      MemorySegment header = staging.segment();
      int length = header.get(FrameFormat.INT, start + FrameFormat.LENGTH_OFFSET);
      int number = header.get(FrameFormat.INT, start + FrameFormat.NUMBER_OFFSET);
      if (length < 1 || length > FrameFormat.MAX_PAYLOAD_BYTES || number != frameNumber) {
        end("it sent a malformed frame");
        return false;
      }
      stamp = header.get(FrameFormat.LONG, start + FrameFormat.STAMP_OFFSET);
      frameNumber++;
      rest = length;
      start += HEADER_BYTES;
    }
    return fragmentBytes() > 0;
  }

  private boolean fill() {
    if (endReason != null) {
      return false;
    }
    if (start > 0) {
      rewind();
    }
    try {
      int read = channel.read(staging.buffer().clear().position(end));
      if (read < 0) {
        end("it closed the connection");
        return false;
      }
      end += read;
      readBytes += read;
      return read > 0;
    } catch (IOException e) {
      end("receiving from it failed: " + Sockets.describe(e));
      return false;
    }
  }

  /**
   * Moves the unconsumed bytes to the front of the buffer. Under heavy traffic it switches to a
   * larger buffer.
   */
  private void rewind() {
    StagingBuffer from = staging;
    if (from.capacity() == SMALL_STAGING_BYTES && end > SMALL_STAGING_BYTES / 2) {
      staging = StagingBuffer.allocate(arena, STAGING_BYTES);
    }
    MemorySegment.copy(from.segment(), start, staging.segment(), 0, end - start);
    end -= start;
    start = 0;
  }
}
