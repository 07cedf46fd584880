package io.ccl.runtime.messages;

import io.ccl.runtime.memory.Kernels;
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
final class Outbox {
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
    @Nullable Frame lastFrame;
    long lastFrameAt;
    @Nullable Errand errand;
    @Nullable Cursor data;

    Item(HostMemory encoded) {
      this.encoded = encoded;
    }
  }

  private final Wire wire;
  private final Kernels bytes;
  private final Consumer<Errand> onTaken;
  private final ArrayDeque<Item> items = new ArrayDeque<>();
  private final Map<Long, Errand> offers = new HashMap<>();
  private long credit;
  private long lastId;
  private long takenBytes;

  // Serves every frame that finds the queue empty, as nearly all do.
  private HostMemory spare = allocate(Frame.BYTES);

  private final long[] words = new long[Frame.WORDS];
  private final MemorySegment header = MemorySegment.ofArray(words);

  Outbox(Wire wire, Kernels bytes, long credit, Consumer<Errand> onTaken) {
    this.wire = wire;
    this.bytes = bytes;
    this.credit = credit;
    this.onTaken = onTaken;
  }

  boolean isEmpty() {
    return items.isEmpty();
  }

  boolean lacksCreditFor(Errand errand) {
    return Frame.creditCost(errand.sendBytes()) > credit;
  }

  /** Queues a send, and returns whether it was copied, so that its buffers are free. */
  boolean post(Errand errand, boolean direct) {
    long length = errand.sendBytes();
    boolean eager = length <= Frame.MAX_EAGER_BYTES && !lacksCreditFor(errand);
    if (eager) {
      credit -= Frame.creditCost(length);
    } else {
      errand.offerId = ++lastId;
      offers.put(errand.offerId, errand);
    }
    Frame frame =
        new Frame(
            eager ? Frame.Kind.EAGER : direct ? Frame.Kind.DIRECT_OFFER : Frame.Kind.OFFER,
            errand.send().type().code(),
            errand.blocking,
            errand.send().tag(),
            errand.sendCount(),
            errand.offerId);
    Item item = append(frame, eager ? length : 0);
    if (eager) {
      errand.sendData().drainTo(item.encoded, item.bytes - length, bytes);
    }
    errand.completion.tally().algorithm = eager ? "eager" : "rendezvous";
    return eager;
  }

  void post(Frame control) {
    append(control, 0);
  }

  void addCredit(long amount) {
    credit += amount;
  }

  /** Returns a send that waits to be accepted. */
  @Nullable Errand offer(long id) {
    return offers.get(id);
  }

  Errand takeOffer(long id) {
    Errand errand = offers.remove(id);
    if (errand == null) {
      throw new IllegalStateException("a peer accepted a message that was not offered");
    }
    errand.offerId = 0;
    return errand;
  }

  void accepted(long id) {
    Errand errand = takeOffer(id);
    Item item = append(Frame.control(Frame.Kind.DATA, 0, id), 0);
    item.errand = errand;
    item.data = errand.sendData();
  }

  /** Sends what the wire will take, and returns how many bytes that was. */
  long push() {
    long moved = 0;
    for (Item item = items.peek(); item != null; item = items.peek()) {
      Cursor data = item.data;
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
        if (item.errand != null) {
          onTaken.accept(item.errand);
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
  private Item append(Frame frame, long payloadBytes) {
    Item item = itemWithRoom(Frame.BYTES + payloadBytes);
    MemorySegment segment = item.encoded.segment();
    if (item.lastFrame != null && item.lastFrame.isEagerLike(frame)) {
      long at = item.lastFrameAt + Frame.ID_OFFSET;
      long repeats = segment.get(ValueLayout.JAVA_LONG_UNALIGNED, at);
      segment.set(ValueLayout.JAVA_LONG_UNALIGNED, at, repeats + 1);
    } else {
      frame.encode(words);
      MemorySegment.copy(header, 0, segment, item.bytes, Frame.BYTES);
      item.lastFrame = frame;
      item.lastFrameAt = item.bytes;
      item.bytes += Frame.BYTES;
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
