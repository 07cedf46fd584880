package io.ccl.runtime.p2p;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns the bytes from one peer back into frames and payloads. */
final class MessageReader implements FragmentSink {
  /** Where a frame's payload goes, and what to do once it is there. */
  record Payload(BufferCursor target, Runnable onArrival) {}

  /** Acts on frames. */
  interface Reader {
    /** Returns null if no payload follows. */
    @Nullable Payload read(MessageHeader frame);
  }

  private final Reader reader;
  private final DeviceKernels bytes;
  private final long[] words = new long[MessageHeader.WORDS];
  private final MemorySegment header = MemorySegment.ofArray(words);
  private long headerBytes;
  private @Nullable Payload payload;

  // The latest frame, and how many more messages share its header.
  private MessageHeader frame = MessageHeader.control(MessageHeader.Kind.CREDIT, 0, 0);
  private long repeats;

  MessageReader(Reader reader, DeviceKernels bytes) {
    this.reader = reader;
    this.bytes = bytes;
  }

  /** Returns the payload of an eager message that no receive has asked for. */
  static Payload into(byte[] room, Runnable onArrival) {
    Buffer<?> buffer = Buffer.wrap(DataType.UINT8, MemorySegment.ofArray(room));
    return new Payload(new BufferCursor(List.of(buffer), room.length), onArrival);
  }

  @Override
  public long accept(long stamp, HostMemory memory, long offset, long length) {
    if (stamp != MessageHeader.STAMP) {
      throw new IllegalStateException("a fragment on the message lane has a foreign stamp");
    }
    for (long done = 0; done < length; ) {
      long step;
      if (payload == null) {
        step = Math.min(length - done, MessageHeader.BYTES - headerBytes);
        MemorySegment.copy(memory.segment(), offset + done, header, headerBytes, step);
        headerBytes += step;
        if (headerBytes == MessageHeader.BYTES) {
          headerBytes = 0;
          frame = MessageHeader.decode(words);
          repeats = frame.kind() == MessageHeader.Kind.EAGER ? frame.id() : 0;
          payload = reader.read(frame);
        }
      } else {
        step = Math.min(length - done, payload.target.remaining());
        payload.target.fillFrom(memory, offset + done, step, bytes);
      }
      done += step;
      while (payload != null && payload.target.remaining() == 0) {
        payload.onArrival.run();
        payload = repeats-- > 0 ? reader.read(frame) : null;
      }
    }
    return length;
  }
}
