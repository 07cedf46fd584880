package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.FrameFormat.HEADER_BYTES;

import io.ccl.spi.FragmentSink;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Reads one connection's frames into a buffer that fits the processor's cache, from which a sink
 * copies or reduces. The length in a header is never used to size an allocation.
 *
 * <p>It notes each acknowledgement as soon as it is read, even behind data that is not yet
 * consumed. Otherwise a full direction of a link would hold up the other.
 */
final class FrameReader {
  private static final int SMALL_STAGING_BYTES = TcpChannel.READ_ROOM + 1024;
  private static final int STAGING_BYTES = FrameFormat.MAX_PAYLOAD_BYTES + 1024;

  private final TcpChannel channel;
  private final Arena arena;
  private StagingBuffer staging;
  private int start;
  private int end;

  /** Where the first header that has not been looked at starts. It may be beyond the end. */
  private int scanned;

  // The frame at the start of the buffer, and how many of its bytes have not been consumed.
  private long stamp;
  private int number;
  private int length;
  private int rest;

  private int acknowledged;
  private boolean goodbye;
  private boolean malformed;
  private long readBytes;
  private @Nullable String endReason;

  /**
   * Makes a reader that takes over the buffer of the one that it replaces, if any.
   *
   * @param acknowledged what the peer has acknowledged so far
   */
  FrameReader(TcpChannel channel, Arena arena, int acknowledged, @Nullable FrameReader replaced) {
    this.channel = channel;
    this.arena = arena;
    this.acknowledged = acknowledged;
    this.staging =
        replaced == null ? StagingBuffer.allocate(arena, SMALL_STAGING_BYTES) : replaced.staging;
  }

  /**
   * Returns whether it has the next bytes of a frame for a sink. It skips what the link has already
   * consumed from an earlier connection, and reads from the socket at most once.
   *
   * @param consumed how many bytes of that frame the link has consumed
   */
  boolean has(int frame, int consumed) {
    return seek(frame, consumed) || (!isAheadOf(frame) && fill(0) && seek(frame, consumed));
  }

  /** Returns whether its next frame comes later than this one. */
  boolean isAheadOf(int frame) {
    return rest > 0 && number - frame > 0;
  }

  /** Offers the bytes that {@link #has} found, and returns how many the sink consumed. */
  int deliver(FragmentSink sink) {
    int consumed = (int) sink.accept(stamp, staging.memory(), start, fragmentBytes());
    start += consumed;
    rest -= consumed;
    return consumed;
  }

  boolean isBetweenFrames() {
    return rest == 0;
  }

  int acknowledged() {
    return acknowledged;
  }

  boolean sawGoodbye() {
    return goodbye;
  }

  boolean isMalformed() {
    return malformed;
  }

  /** Returns why nothing more can be read, or null. What was read earlier can still be consumed. */
  @Nullable String endReason() {
    return endReason;
  }

  long readBytes() {
    return readBytes;
  }

  /**
   * Reads from the socket once, and returns whether anything came.
   *
   * @param mostBytes the size up to which a full buffer grows
   */
  boolean fill(long mostBytes) {
    if (endReason != null || !makeRoom(mostBytes)) {
      return false;
    }
    try {
      int read = channel.read(staging.buffer().clear().position(end));
      if (read <= 0) {
        endReason = read < 0 ? "it closed the connection" : null;
        return false;
      }
      end += read;
      readBytes += read;
      scan();
      return true;
    } catch (IOException e) {
      endReason = "receiving from it failed: " + Sockets.describe(e);
      return false;
    }
  }

  private int fragmentBytes() {
    return FrameFormat.wholeGranules(end - start, rest);
  }

  private boolean seek(int frame, int consumed) {
    while (rest > 0 || takeHeader()) {
      if (number - frame > 0) {
        return false;
      }
      int repeated = number == frame ? consumed - (length - rest) : rest;
      if (repeated <= 0) {
        return fragmentBytes() > 0;
      }
      int skipped = Math.min(Math.min(repeated, rest), end - start);
      if (skipped == 0) {
        return false;
      }
      start += skipped;
      rest -= skipped;
    }
    return false;
  }

  private boolean takeHeader() {
    if (end - start < HEADER_BYTES) {
      return false;
    }
    MemorySegment frames = staging.segment();
    stamp = frames.get(FrameFormat.LONG, start + FrameFormat.STAMP_OFFSET);
    length = frames.get(FrameFormat.INT, start + FrameFormat.LENGTH_OFFSET);
    number = frames.get(FrameFormat.INT, start + FrameFormat.NUMBER_OFFSET);
    rest = length;
    start += HEADER_BYTES;
    return true;
  }

  /** Checks the new headers, and removes the frames that have no data. */
  private void scan() {
    MemorySegment frames = staging.segment();
    while (end - scanned >= HEADER_BYTES) {
      int payload = frames.get(FrameFormat.INT, scanned + FrameFormat.LENGTH_OFFSET);
      if (payload < FrameFormat.GOODBYE || payload > FrameFormat.MAX_PAYLOAD_BYTES) {
        malformed = true;
        endReason = "it sent a malformed frame";
        end = scanned;
        return;
      }
      acknowledged = frames.get(FrameFormat.INT, scanned + FrameFormat.ACKNOWLEDGED_OFFSET);
      if (payload > 0) {
        scanned += HEADER_BYTES + payload;
      } else {
        goodbye |= payload == FrameFormat.GOODBYE;
        end -= HEADER_BYTES;
        MemorySegment.copy(frames, scanned + HEADER_BYTES, frames, scanned, end - scanned);
      }
    }
  }

  /**
   * Moves the unconsumed bytes to the front if that is cheap or necessary, and returns whether
   * there is room to read. Under heavy traffic it switches to a larger buffer.
   */
  private boolean makeRoom(long mostBytes) {
    StagingBuffer from = staging;
    int held = end - start;
    int capacity = from.capacity();
    if (capacity == SMALL_STAGING_BYTES && (end > capacity / 2 || held > HEADER_BYTES)) {
      staging = StagingBuffer.allocate(arena, STAGING_BYTES);
    } else if (capacity - held < TcpChannel.READ_ROOM) {
      if (capacity >= mostBytes) {
        return false;
      }
      staging = StagingBuffer.allocate(arena, 2 * capacity);
    } else if (start == 0 || (held > HEADER_BYTES && capacity - end >= TcpChannel.READ_ROOM)) {
      return true;
    }
    if (held > 0) {
      MemorySegment.copy(from.segment(), start, staging.segment(), 0, held);
    }
    scanned -= start;
    end = held;
    start = 0;
    return true;
  }
}
