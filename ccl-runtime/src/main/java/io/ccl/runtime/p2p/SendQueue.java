package io.ccl.runtime.p2p;

import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What is on its way to one peer, in order. */
final class SendQueue {
  /** Takes bytes for the peer, as a transport's try-call does. */
  interface Wire {
    long trySend(DeviceMemory source, long offset, long bytes);
  }

  /** Frames that have to wait share blocks of this size, so that each costs little memory. */
  private static final int BLOCK_BYTES = 2048;

  /** Encoded frames, and the long message that follows the last of them, if one does. */
  private static final class Item {
    final HostMemory encoded;
    long bytes;
    @Nullable MessageHeader lastFrame;
    long lastFrameAt;
    @Nullable MessageRequest request;
    @Nullable BufferCursor data;

    Item(HostMemory encoded) {
      this.encoded = encoded;
    }
  }

  private final Wire wire;
  private final DeviceKernels bytes;
  private final Consumer<MessageRequest> onTaken;
  private final ArrayDeque<Item> items = new ArrayDeque<>();
  private final Map<Long, MessageRequest> offers = new HashMap<>();
  private long credit;
  private long lastId;
  private long takenBytes;

  // Serves every frame that finds the queue empty, as nearly all do.
  private HostMemory spare = allocate(MessageHeader.BYTES);

  private final long[] words = new long[MessageHeader.WORDS];
  private final MemorySegment header = MemorySegment.ofArray(words);

  SendQueue(Wire wire, DeviceKernels bytes, long credit, Consumer<MessageRequest> onTaken) {
    this.wire = wire;
    this.bytes = bytes;
    this.credit = credit;
    this.onTaken = onTaken;
  }

  boolean isEmpty() {
    return items.isEmpty();
  }

  boolean lacksCreditFor(MessageRequest request) {
    return MessageHeader.creditCost(request.sendBytes()) > credit;
  }

  /** Queues a send, and returns whether it was copied, so that its buffers are free. */
  boolean post(MessageRequest request, boolean direct) {
    long length = request.sendBytes();
    boolean eager = length <= MessageHeader.MAX_EAGER_BYTES && !lacksCreditFor(request);
    if (eager) {
      credit -= MessageHeader.creditCost(length);
    } else {
      request.offerId = ++lastId;
      offers.put(request.offerId, request);
    }
    MessageHeader frame =
        new MessageHeader(
            eager
                ? MessageHeader.Kind.EAGER
                : direct ? MessageHeader.Kind.DIRECT_OFFER : MessageHeader.Kind.RTS,
            request.send().type().code(),
            request.blocking,
            request.send().tag(),
            request.sendCount(),
            request.offerId);
    Item item = append(frame, eager ? length : 0);
    if (eager) {
      request.sendData().drainTo(item.encoded, item.bytes - length, bytes);
    }
    request.completion.counters().algorithm = eager ? "eager" : "rendezvous";
    return eager;
  }

  void post(MessageHeader control) {
    append(control, 0);
  }

  void addCredit(long amount) {
    credit += amount;
  }

  /** Returns a send that waits to be accepted. */
  @Nullable MessageRequest offer(long id) {
    return offers.get(id);
  }

  MessageRequest takeOffer(long id) {
    MessageRequest request = offers.remove(id);
    if (request == null) {
      throw new IllegalStateException("a peer accepted a message that was not offered");
    }
    request.offerId = 0;
    return request;
  }

  void accepted(long id) {
    MessageRequest request = takeOffer(id);
    Item item = append(MessageHeader.control(MessageHeader.Kind.DATA, 0, id), 0);
    item.request = request;
    item.data = request.sendData();
  }

  /** Sends what the wire will take, and returns how many bytes that was. */
  long push() {
    long moved = 0;
    for (Item item = items.peek(); item != null; item = items.peek()) {
      BufferCursor data = item.data;
      long taken;
      if (takenBytes < item.bytes) {
        taken = wire.trySend(item.encoded, takenBytes, item.bytes - takenBytes);
        takenBytes += taken;
      } else if (data != null && data.remaining() > 0) {
        taken = wire.trySend(data.memory(), data.offset(), data.run());
        data.advance(taken);
      } else {
        items.remove();
        takenBytes = 0;
        if (item.request != null) {
          onTaken.accept(item.request);
        }
        continue;
      }
      if (taken == 0) {
        break;
      }
      moved += taken;
    }
    return moved;
  }

  /** Queues a frame, and leaves room for its payload at the end of the item that it returns. */
  private Item append(MessageHeader frame, long payloadBytes) {
    Item item = itemWithRoom(MessageHeader.BYTES + payloadBytes);
    MemorySegment segment = item.encoded.segment();
    if (item.lastFrame != null && item.lastFrame.isEagerLike(frame)) {
      long at = item.lastFrameAt + MessageHeader.ID_OFFSET;
      long repeats = segment.get(ValueLayout.JAVA_LONG_UNALIGNED, at);
      segment.set(ValueLayout.JAVA_LONG_UNALIGNED, at, repeats + 1);
    } else {
      frame.encode(words);
      MemorySegment.copy(header, 0, segment, item.bytes, MessageHeader.BYTES);
      item.lastFrame = frame;
      item.lastFrameAt = item.bytes;
      item.bytes += MessageHeader.BYTES;
    }
    item.bytes += payloadBytes;
    return item;
  }

  private Item itemWithRoom(long length) {
    if (items.isEmpty()) {
      spare = spare.byteSize() < length ? allocate(length) : spare;
      items.add(new Item(spare));
    } else {
      Item last = items.getLast();
      // The first item has been offered to the transport, and must be offered again unchanged.
      if (items.size() == 1 || last.data != null || last.encoded.byteSize() - last.bytes < length) {
        items.add(new Item(allocate(Math.max(length, BLOCK_BYTES))));
      }
    }
    return items.getLast();
  }

  private static HostMemory allocate(long length) {
    return HostMemory.of(MemorySegment.ofArray(new long[(int) Math.ceilDiv(length, Long.BYTES)]));
  }
}
