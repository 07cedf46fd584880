package io.ccl.backend.tcp;

import static io.ccl.backend.tcp.FrameFormat.HEADER_BYTES;

import java.io.IOException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/** One connection of a {@link Link}: its reader, and the frame that it is writing. */
final class Rail {
  final FrameReader reader;

  /** How many sent bytes a receipt has been asked for. */
  long receiptAskedFor;

  private final TcpChannel channel;
  private final StagingBuffer control;

  // The range of a frame that the channel has not taken yet.
  private StagingBuffer frame;
  private int position;
  private int limit;
  private int number;
  private boolean buffered;
  private @Nullable String writeFailure;

  /** Makes a rail that takes over the buffers of the one that it replaces, if any. */
  Rail(TcpChannel channel, Arena arena, int acknowledged, @Nullable Rail replaced) {
    this.channel = channel;
    this.reader =
        new FrameReader(channel, arena, acknowledged, replaced == null ? null : replaced.reader);
    this.control =
        replaced == null ? StagingBuffer.allocate(arena, HEADER_BYTES) : replaced.control;
    this.frame = control;
  }

  /** Takes a frame for {@link #write}. The rail must be idle. */
  void start(StagingBuffer frames, int at, int bytes, int frameNumber, int acknowledged) {
    frames.segment().set(FrameFormat.INT, at + FrameFormat.ACKNOWLEDGED_OFFSET, acknowledged);
    frame = frames;
    position = at;
    limit = at + bytes;
    number = frameNumber;
  }

  /** As {@link #start}, for a frame of the kind {@code NO_DATA} or {@code GOODBYE}. */
  void startControl(int kind, int acknowledged) {
    control.segment().set(FrameFormat.INT, FrameFormat.LENGTH_OFFSET, kind);
    start(control, 0, HEADER_BYTES, 0, acknowledged);
  }

  /** Writes what it can, and returns whether the rail is idle: the kernel has all of its bytes. */
  boolean write() {
    if (writeFailure != null) {
      return false;
    }
    try {
      for (int written = 1; position < limit && written > 0; position += written) {
        written = channel.write(frame.buffer().limit(limit).position(position));
        buffered = true;
      }
      buffered = buffered && !channel.flush();
      return position == limit && !buffered;
    } catch (IOException e) {
      writeFailure = "sending to it failed: " + Sockets.describe(e);
      return false;
    }
  }

  /** Returns the lower of a frame number and that of the frame whose bytes it still reads. */
  @SuppressWarnings("ReferenceEquality")
  int firstNeeded(int otherwise) {
    return position < limit && frame != control && number - otherwise < 0 ? number : otherwise;
  }

  boolean hasFailed() {
    return writeFailure != null || reader.endReason() != null;
  }

  long sentBytes() {
    return channel.sentBytes();
  }
}
