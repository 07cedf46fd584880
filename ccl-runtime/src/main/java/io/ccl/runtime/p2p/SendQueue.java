package io.ccl.runtime.p2p;

import io.ccl.internal.Buffer;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.p2p.MessageHeader.Kind;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Encodes the frames for one peer, and keeps in order those that the transport has not taken. */
final class SendQueue {
  /** Where the frames go. */
  interface Channel {
    /** As {@link io.ccl.spi.RankTransport#trySend}. */
    long trySend(DeviceMemory source, long offset, long bytes);

    /** Is told that the queue is no longer empty, and so needs calls of {@link #push}. */
    void queued();

    /** Is told that the transport has taken all data of a send that was not copied. */
    void taken(MessageRequest request);
  }

  /** Frames that have to wait share blocks of this size, so that each costs little memory. */
  private static final int BLOCK_BYTES = 2048;

  private static final int SPARE_BLOCKS = 4;

  /** Encoded frames, and the send whose data follows the last of them, if one does. */
  private static final class Block {
    final long[] words;
    final HostMemory memory;
    long bytes;
    long lastFrameAt;
    @Nullable MessageRequest request;

    Block(long capacity) {
      this.words = new long[(int) Math.ceilDiv(capacity, Long.BYTES)];
      this.memory = HostMemory.of(MemorySegment.ofArray(words));
    }
  }

  final RendezvousSends awaitingCts = new RendezvousSends();

  private final Channel channel;
  private final boolean toSelf;
  private final DeviceKernels bytes;
  private final ArrayDeque<Block> blocks = new ArrayDeque<>(4);
  private final ArrayDeque<Block> spares = new ArrayDeque<>(SPARE_BLOCKS);
  private final MessageHeader header = new MessageHeader();
  private final MessageHeader lastHeader = new MessageHeader();
  private final MemorySegment encodedHeader = MemorySegment.ofArray(header.words);
  private long credit;

  /** How much of the first block the transport has taken. */
  private long takenBytes;

  /** Holds a frame that finds the queue empty, as nearly all do. */
  private Block front = new Block(MessageHeader.BYTES);

  SendQueue(Channel channel, boolean toSelf, DeviceKernels bytes, long credit) {
    this.toSelf = toSelf;
    this.channel = channel;
    this.bytes = bytes;
    this.credit = credit;
  }

  boolean isEmpty() {
    return blocks.isEmpty();
  }

  boolean hasCreditFor(long length) {
    return MessageHeader.creditCost(length) <= credit;
  }

  void addCredit(long amount) {
    credit += amount;
  }

  /** Copies a message, for which there is credit, and sends it now if nothing is ahead of it. */
  void sendEager(MessageRequest request, long length) {
    credit -= MessageHeader.creditCost(length);
    setHeader(Kind.EAGER, request, 0);
    // A rank reads its own frames during trySend, and may then queue more, as a CREDIT.
    boolean first = blocks.isEmpty() && !toSelf;
    Block block = blocks.isEmpty() ? startFront(length) : append(length);
    if (toSelf && blocks.isEmpty()) {
      enqueueFront();
    }
    request.sendCursor.drainTo(block.memory, block.bytes - length, bytes);
    if (first) {
      sendFront();
    }
  }

  /**
   * As {@link #sendEager}, but the transport takes the data straight from the request's buffers.
   */
  void postEager(MessageRequest request, long length) {
    credit -= MessageHeader.creditCost(length);
    setHeader(Kind.EAGER, request, 0);
    enqueue();
    blocks.getLast().request = request;
  }

  /**
   * As {@link #sendEager}, for a blocking send of one buffer to another rank. The queue is empty.
   */
  void sendShort(Buffer<?> data, long tag) {
    long length = data.bytes();
    credit -= MessageHeader.creditCost(length);
    header.set(Kind.EAGER, data.type().code(), MessageHeader.BLOCKING, tag, data.count(), 0);
    Block block = startFront(length);
    if (length > 0) {
      bytes.copy(block.memory, MessageHeader.BYTES, data.memory(), data.offset(), length);
    }
    sendFront();
  }

  private void sendFront() {
    takenBytes = channel.trySend(front.memory, 0, front.bytes);
    if (takenBytes < front.bytes) {
      enqueueFront();
    }
  }

  /** Queues an RTS or a DIRECT_RTS. */
  void postRts(Kind kind, MessageRequest request) {
    awaitingCts.add(request);
    setHeader(kind, request, request.sendId);
    enqueue();
  }

  /** Queues a frame that has no payload. */
  void post(Kind kind, long count, long id) {
    header.set(kind, 0, 0, 0, count, id);
    enqueue();
  }

  /** Queues the data of the send whose RTS had this id. */
  void postData(long id) {
    MessageRequest request = awaitingCts.remove(id);
    post(Kind.DATA, 0, id);
    blocks.getLast().request = request;
  }

  /** Sends what the transport will take. */
  @SuppressWarnings("ReferenceEquality")
  void push() {
    for (Block block = blocks.peek(); block != null; block = blocks.peek()) {
      MessageRequest request = block.request;
      long taken;
      if (takenBytes < block.bytes) {
        taken = channel.trySend(block.memory, takenBytes, block.bytes - takenBytes);
        takenBytes += taken;
      } else if (request != null && request.sendCursor.remaining() > 0) {
        BufferCursor data = request.sendCursor;
        taken = channel.trySend(data.memory(), data.offset(), data.contiguous());
        data.advance(taken);
      } else {
        blocks.remove();
        takenBytes = 0;
        block.request = null;
        if (block != front && spares.size() < SPARE_BLOCKS) {
          spares.add(block);
        }
        if (request != null) {
          channel.taken(request);
        }
        continue;
      }
      if (taken == 0) {
        return;
      }
    }
  }

  private void setHeader(Kind kind, MessageRequest request, long id) {
    header.set(
        kind,
        request.send.type.code(),
        request.prepared ? MessageHeader.PREPARED : request.blocksRank ? MessageHeader.BLOCKING : 0,
        request.prepared ? request.preparedTag : request.send.tag,
        request.send.count,
        id);
  }

  private void enqueue() {
    if (blocks.isEmpty()) {
      startFront(0);
      enqueueFront();
    } else {
      append(0);
    }
  }

  /** Writes the header at the start of {@link #front}, and leaves room for a payload. */
  private Block startFront(long payloadBytes) {
    long length = MessageHeader.BYTES + payloadBytes;
    if (front.memory.byteSize() < length) {
      front = new Block(length);
    }
    for (int i = 0; i < MessageHeader.WORDS; i++) {
      front.words[i] = header.words[i];
    }
    front.bytes = length;
    takenBytes = 0;
    return front;
  }

  private void enqueueFront() {
    blocks.add(front);
    channel.queued();
  }

  /** Writes the header behind the queued frames, and leaves room for a payload after it. */
  private Block append(long payloadBytes) {
    long length = MessageHeader.BYTES + payloadBytes;
    Block block = blocks.getLast();
    // The first block has been passed to the transport, and must be passed again unchanged.
    if (blocks.size() == 1
        || block.request != null
        || block.memory.byteSize() - block.bytes < length) {
      block = emptyBlock(length);
      blocks.add(block);
    }
    MemorySegment segment = block.memory.segment();
    if (block.bytes > 0 && lastHeader.isEagerLike(header)) {
      long at = block.lastFrameAt + MessageHeader.ID_WORD * Long.BYTES;
      long repeats = segment.get(ValueLayout.JAVA_LONG_UNALIGNED, at);
      segment.set(ValueLayout.JAVA_LONG_UNALIGNED, at, repeats + 1);
    } else {
      MemorySegment.copy(encodedHeader, 0, segment, block.bytes, MessageHeader.BYTES);
      lastHeader.set(header);
      block.lastFrameAt = block.bytes;
      block.bytes += MessageHeader.BYTES;
    }
    block.bytes += payloadBytes;
    return block;
  }

  private Block emptyBlock(long length) {
    Block block = spares.poll();
    if (block == null || block.memory.byteSize() < length) {
      return new Block(Math.max(length, BLOCK_BYTES));
    }
    block.bytes = 0;
    return block;
  }
}
