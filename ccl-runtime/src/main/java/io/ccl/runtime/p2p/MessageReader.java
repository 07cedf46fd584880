package io.ccl.runtime.p2p;

import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Decodes the bytes from one peer into frames, and copies each payload to where it belongs. */
final class MessageReader implements FragmentSink {
  private final PeerEndpoint endpoint;
  private final DeviceKernels bytes;
  private final MessageHeader header = new MessageHeader();
  private final HostMemory encodedHeader = HostMemory.of(MemorySegment.ofArray(header.words));
  private long headerBytes;

  /** How many more eager messages share the latest header. */
  private long repeats;

  // Where the payload that is arriving goes, if one is, and how much of it is still to come.
  private @Nullable MessageRequest request;
  private @Nullable UnexpectedMessages unexpected;
  private long remaining;

  MessageReader(PeerEndpoint endpoint, DeviceKernels bytes) {
    this.endpoint = endpoint;
    this.bytes = bytes;
  }

  /** Says that the frame being handled is followed by the payload for this receive. */
  void readPayloadInto(MessageRequest target) {
    request = target;
    remaining = target.messageBytes();
  }

  /** Says that the frame being handled is followed by the payload of an unexpected message. */
  void readPayloadInto(UnexpectedMessages target) {
    unexpected = target;
    remaining = target.bytesEach;
  }

  boolean isBetweenFrames() {
    return remaining == 0 && headerBytes == 0;
  }

  /**
   * Returns the header of a fragment that is exactly one ordinary eager message, and otherwise
   * null. It consumes nothing, and the reader must be between frames.
   */
  @Nullable MessageHeader peekSoleEager(long stamp, HostMemory memory, long offset, long length) {
    if (stamp != MessageHeader.STAMP || length < MessageHeader.BYTES) {
      return null;
    }
    bytes.copy(encodedHeader, 0, memory, offset, MessageHeader.BYTES);
    header.check();
    boolean sole =
        header.kind() == MessageHeader.Kind.EAGER
            && !header.has(MessageHeader.PREPARED)
            && header.id() == 0
            && header.payloadBytes() == length - MessageHeader.BYTES;
    return sole ? header : null;
  }

  @Override
  public long accept(long stamp, HostMemory memory, long offset, long length) {
    if (stamp != MessageHeader.STAMP) {
      throw new IllegalStateException("a fragment on the message lane has a foreign stamp");
    }
    for (long done = 0; done < length; ) {
      done +=
          remaining == 0
              ? readHeader(memory, offset + done, length - done)
              : readPayload(memory, offset + done, length - done);
      while (remaining == 0 && endPayload() && repeats-- > 0) {
        endpoint.onFrame(header);
      }
    }
    return length;
  }

  @Override
  public @Nullable HostMemory destination(long stamp, long length) {
    BufferCursor room = request == null || length > remaining ? null : request.receiveCursor;
    return room != null
            && room.remaining() >= length
            && room.contiguous() >= length
            && room.memory() instanceof HostMemory target
        ? target
        : null;
  }

  @Override
  public long destinationOffset() {
    return Objects.requireNonNull(request).receiveCursor.offset();
  }

  private long readHeader(HostMemory memory, long offset, long available) {
    long step = Math.min(available, MessageHeader.BYTES - headerBytes);
    bytes.copy(encodedHeader, headerBytes, memory, offset, step);
    headerBytes += step;
    if (headerBytes == MessageHeader.BYTES) {
      headerBytes = 0;
      header.check();
      repeats = header.kind() == MessageHeader.Kind.EAGER ? header.id() : 0;
      endpoint.onFrame(header);
    }
    return step;
  }

  private long readPayload(HostMemory memory, long offset, long available) {
    long step = Math.min(available, remaining);
    if (request != null) {
      BufferCursor room = request.receiveCursor;
      room.fillFrom(memory, offset, Math.min(step, room.remaining()), bytes);
    } else if (unexpected != null) {
      int at = unexpected.bytesEach - (int) remaining;
      MemorySegment.copy(
          memory.segment(), ValueLayout.JAVA_BYTE, offset, unexpected.data, at, (int) step);
    }
    remaining -= step;
    return step;
  }

  /** Passes on the payload that is complete, and returns false if none was being read. */
  private boolean endPayload() {
    MessageRequest filled = request;
    UnexpectedMessages stored = unexpected;
    request = null;
    unexpected = null;
    if (filled != null) {
      endpoint.onFilled(filled);
    } else if (stored != null) {
      endpoint.onUnexpected(stored);
    }
    return filled != null || stored != null;
  }
}
