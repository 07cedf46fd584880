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

  private record Item(Frame frame, @Nullable Errand payload) {}

  private final Wire wire;
  private final Kernels bytes;
  private final Consumer<Errand> onTaken;
  private final Queue<Item> items = new ArrayDeque<>();
  private final Map<Long, Errand> offers = new HashMap<>();
  private long credit;
  private long lastId;

  // The first item, once it has been encoded.
  private long[] words = new long[Frame.WORDS];
  private HostMemory encoded = HostMemory.of(MemorySegment.ofArray(words));
  private long encodedBytes;
  private long takenBytes;
  private @Nullable Cursor data;

  Outbox(Wire wire, Kernels bytes, long credit, Consumer<Errand> onTaken) {
    this.wire = wire;
    this.bytes = bytes;
    this.credit = credit;
    this.onTaken = onTaken;
  }

  boolean isEmpty() {
    return items.isEmpty();
  }

  void post(Errand errand) {
    long length = errand.sendBytes();
    boolean eager = length <= Frame.MAX_EAGER_BYTES && Frame.creditCost(length) <= credit;
    if (eager) {
      credit -= Frame.creditCost(length);
    } else {
      errand.offerId = ++lastId;
      offers.put(errand.offerId, errand);
    }
    Frame frame =
        new Frame(
            eager ? Frame.Kind.EAGER : Frame.Kind.OFFER,
            errand.send().type().code(),
            errand.blocking,
            errand.send().tag(),
            errand.sendCount(),
            errand.offerId);
    items.add(new Item(frame, eager ? errand : null));
    errand.completion.tally().algorithm = eager ? "eager" : "rendezvous";
  }

  void post(Frame control) {
    items.add(new Item(control, null));
  }

  void addCredit(long amount) {
    credit += amount;
  }

  /** Returns a send that waits to be accepted. */
  @Nullable Errand offer(long id) {
    return offers.get(id);
  }

  void accepted(long id) {
    Errand errand = offers.remove(id);
    if (errand == null) {
      throw new IllegalStateException("a peer accepted a message that was not offered");
    }
    errand.offerId = 0;
    items.add(new Item(Frame.control(Frame.Kind.DATA, 0, id), errand));
  }

  /** Sends what the wire will take, and returns how many bytes that was. */
  long push() {
    long moved = 0;
    for (Item item = items.peek(); item != null; item = items.peek()) {
      if (encodedBytes == 0) {
        encode(item);
      }
      long taken;
      if (takenBytes < encodedBytes) {
        taken = wire.trySend(encoded, takenBytes, encodedBytes - takenBytes);
        takenBytes += taken;
      } else if (data != null && data.remaining() > 0) {
        taken = wire.trySend(data.memory(), data.offset(), data.run());
        data.advance(taken);
      } else {
        finish(item);
        continue;
      }
      if (taken == 0) {
        break;
      }
      moved += taken;
    }
    return moved;
  }

  private void encode(Item item) {
    Errand errand = item.payload;
    Cursor payload = errand == null ? null : new Cursor(errand.send().parts(), errand.sendBytes());
    encodedBytes = Frame.BYTES;
    if (payload != null && item.frame.kind() == Frame.Kind.EAGER) {
      encodedBytes += payload.remaining();
      if (encoded.byteSize() < encodedBytes) {
        words = new long[(int) Math.ceilDiv(encodedBytes, Long.BYTES)];
        encoded = HostMemory.of(MemorySegment.ofArray(words));
      }
      payload.drainTo(encoded, Frame.BYTES, bytes);
    }
    item.frame.encode(words);
    data = payload;
  }

  private void finish(Item item) {
    items.remove();
    encodedBytes = 0;
    takenBytes = 0;
    data = null;
    if (item.payload != null) {
      onTaken.accept(item.payload);
    }
  }
}
