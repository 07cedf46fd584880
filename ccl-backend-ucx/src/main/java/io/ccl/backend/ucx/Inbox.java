package io.ccl.backend.ucx;

import static io.ccl.backend.ucx.Wire.HEADER_BYTES;
import static io.ccl.backend.ucx.Wire.PIECE_BYTES;
import static java.util.Objects.requireNonNull;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Receives on one lane from one peer, as {@link Wire} describes. */
final class Inbox {
  /**
   * One piece arrives while the sink works on the other, and both stay in the processor's cache.
   */
  private static final int STAGED_PIECES = 2;

  private final Peer peer;
  private final Worker worker;
  private final long tag;
  private final Requests receiving;
  private final Requests pieces;

  // The buffer for frames, which is made once the peer has sent one.
  private @Nullable HostMemory frame;
  private boolean hasFrame;
  private int dataConsumed;
  private boolean malformed;

  // The announced offer: its stamp and length, where it goes, and how far each step has got.
  private long stamp;
  private int announced;
  private @Nullable HostMemory destination;
  private long destinationOffset;
  private @Nullable HostMemory staging;
  private int posted;
  private int arrived;
  private int committed;
  private int consumed;

  Inbox(Peer peer, long tag) {
    this.peer = peer;
    this.worker = peer.worker;
    this.tag = tag;
    this.receiving = new Requests(peer, 1);
    this.pieces = new Requests(peer, Wire.PIECES_IN_FLIGHT);
  }

  /** See {@link io.ccl.spi.RankTransport#tryReceive}. */
  long receive(FragmentSink sink) {
    if (!hasFragment(sink) && !(worker.progress() && hasFragment(sink))) {
      return 0;
    }
    return announced > 0 ? deliverPiece(sink) : deliverData(sink);
  }

  /**
   * Returns whether there are bytes for a sink. It starts on an announced offer if there is one.
   */
  boolean hasFragment(@Nullable FragmentSink sink) {
    while (!malformed && pollFrame()) {
      MemorySegment header = requireNonNull(frame).segment();
      int length = Wire.length(header);
      int kind = Wire.kind(header);
      if (announced > 0 && committed == announced) {
        break;
      } else if (kind == Wire.COMMIT && length > 0 && length <= announced - committed) {
        committed += length;
      } else if (announced == 0
          && kind == Wire.DATA
          && length > 0
          && length <= Wire.MAX_DATA_BYTES) {
        return true;
      } else if (announced == 0
          && kind == Wire.ANNOUNCE
          && length > 0
          && length <= Wire.MAX_ANNOUNCED_BYTES) {
        begin(Wire.stamp(header), length, sink);
      } else if (kind != Wire.MARKER) {
        malformed = true;
        peer.fail("it sent a malformed frame");
      }
      hasFrame = false;
    }
    return announced > 0 && pollPieces();
  }

  void release() {
    receiving.release(worker.handle);
    pieces.release(worker.handle);
  }

  private boolean pollFrame() {
    if (!hasFrame) {
      if (receiving.isEmpty()) {
        if (frame == null && !worker.hasMessage(tag)) {
          return false;
        }
        postFrame();
      }
      hasFrame = receiving.poll();
    }
    return hasFrame;
  }

  private void postFrame() {
    if (frame == null) {
      frame = HostMemory.of(worker.allocate(Wire.FRAME_BYTES));
    }
    receiving.add(worker.receive(frame.segment().address(), Wire.FRAME_BYTES, tag));
  }

  private long deliverData(FragmentSink sink) {
    HostMemory memory = requireNonNull(frame);
    int length = Wire.length(memory.segment());
    long taken =
        sink.accept(
            Wire.stamp(memory.segment()),
            memory,
            HEADER_BYTES + dataConsumed,
            length - dataConsumed);
    dataConsumed += (int) taken;
    if (dataConsumed == length) {
      dataConsumed = 0;
      hasFrame = false;
      // A frame that finds its receive posted saves UCX a copy.
      postFrame();
    }
    return taken;
  }

  private void begin(long offerStamp, int bytes, @Nullable FragmentSink sink) {
    // UCX would answer on an endpoint of its own, which ccl cannot close. UCX 1.13 ends the process
    // if a worker is destroyed while such an endpoint has a transfer.
    peer.connect();
    HostMemory target = sink == null ? null : sink.destination(offerStamp, bytes);
    if (sink != null && target != null && Wire.canLend(target)) {
      destinationOffset =
          Objects.checkFromIndexSize(sink.destinationOffset(), bytes, target.byteSize());
      destination = target;
    } else if (staging == null) {
      staging = HostMemory.of(worker.allocate((long) STAGED_PIECES * PIECE_BYTES));
    }
    stamp = offerStamp;
    announced = bytes;
    posted = 0;
    arrived = 0;
    committed = 0;
    consumed = 0;
  }

  private boolean pollPieces() {
    while (posted < announced
        && peer.failure() == null
        && !pieces.isFull()
        && (destination != null || posted / PIECE_BYTES - consumed / PIECE_BYTES < STAGED_PIECES)) {
      int length = Math.min(announced - posted, PIECE_BYTES);
      pieces.add(worker.receive(memory().segment().address() + offsetOf(posted), length, tag + 1));
      posted += length;
    }
    while (pieces.poll()) {
      arrived += Math.min(announced - arrived, PIECE_BYTES);
    }
    return consumed < Math.min(arrived, committed);
  }

  private long deliverPiece(FragmentSink sink) {
    int end = Math.min(announced, (consumed / PIECE_BYTES + 1) * PIECE_BYTES);
    long taken =
        sink.accept(stamp, memory(), offsetOf(consumed), Math.min(end, committed) - consumed);
    consumed += (int) taken;
    if (consumed == announced) {
      announced = 0;
      committed = 0;
      destination = null;
    }
    return taken;
  }

  private HostMemory memory() {
    return destination != null ? destination : requireNonNull(staging);
  }

  private long offsetOf(int position) {
    return destination != null
        ? destinationOffset + position
        : position % (STAGED_PIECES * PIECE_BYTES);
  }
}
