package io.ccl.runtime.messages;

import io.ccl.runtime.memory.Kernels;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What is on its way to one peer, in order. */
final class Outbox {
  /** Takes bytes for the peer, as a transport's try-call does. */
  interface Wire {
    long trySend(DeviceMemory source, long offset, long bytes);
  }

  /** An encoded frame, and the long message that follows it, if one does. */
  private record Item(
      HostMemory encoded, long bytes, @Nullable Errand errand, @Nullable Cursor data) {}

  private final Wire wire;
  private final Kernels bytes;
  private final Consumer<Errand> onTaken;
  private final Queue<Item> items = new ArrayDeque<>();
  private final Map<Long, Errand> offers = new HashMap<>();
  private long credit;
  private long lastId;
  private long takenBytes;

  // Serves every frame that finds the queue empty, as nearly all do.
  private long[] spareWords = new long[Frame.WORDS];
  private HostMemory spare = HostMemory.of(MemorySegment.ofArray(spareWords));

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
    long frameBytes = Frame.BYTES + (eager ? length : 0);
    HostMemory encoded = encode(frame, frameBytes);
    if (eager) {
      errand.sendData().drainTo(encoded, Frame.BYTES, bytes);
    }
    items.add(new Item(encoded, frameBytes, null, null));
    errand.completion.tally().algorithm = eager ? "eager" : "rendezvous";
    return eager;
  }

  void post(Frame control) {
    items.add(new Item(encode(control, Frame.BYTES), Frame.BYTES, null, null));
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
    HostMemory header = encode(Frame.control(Frame.Kind.DATA, 0, id), Frame.BYTES);
    items.add(new Item(header, Frame.BYTES, errand, errand.sendData()));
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

  private HostMemory encode(Frame frame, long frameBytes) {
    long[] words = spareWords;
    HostMemory memory = spare;
    if (!items.isEmpty() || spare.byteSize() < frameBytes) {
      words = new long[(int) Math.ceilDiv(frameBytes, Long.BYTES)];
      memory = HostMemory.of(MemorySegment.ofArray(words));
      if (items.isEmpty()) {
        spareWords = words;
        spare = memory;
      }
    }
    frame.encode(words);
    return memory;
  }
}
