package io.ccl.backend.ucx;

import static io.ccl.backend.ucx.Wire.HEADER_BYTES;

import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;

/** Sends on one lane to one peer, as {@link Wire} describes. */
final class Outbox {
  // UCX stores any number of frames that the peer has not asked for. So a marker follows this many
  // bytes of them, and sending stops while too many markers are unanswered.
  private static final int BYTES_PER_MARKER = 512 * 1024;
  private static final int MOST_MARKERS = 8;

  /** What a stored frame costs its receiver, besides its payload. */
  private static final int FRAME_COST = 256;

  private final Peer peer;
  private final Worker worker;
  private final long tag;
  private final Requests sending;
  private final Requests pieces;
  private final Requests markers;
  private MemorySegment frame = MemorySegment.NULL;
  private long marker;
  private int bytesSinceMarker;

  // Of the announced bytes that are not yet reported as taken: all, and those given to UCX.
  private int announced;
  private int inFlight;

  Outbox(Peer peer, long tag) {
    this.peer = peer;
    this.worker = peer.worker;
    this.tag = tag;
    this.sending = new Requests(peer, 1);
    this.pieces = new Requests(peer, Wire.PIECES_IN_FLIGHT);
    this.markers = new Requests(peer, MOST_MARKERS);
  }

  /** See {@link io.ccl.spi.RankTransport#trySend}. */
  long send(long stamp, HostMemory source, long offset, long bytes) {
    long endpoint = peer.endpointForSending();
    if (endpoint == 0) {
      return 0;
    }
    if (announced > 0) {
      return sendPieces(endpoint, source.segment().address() + offset);
    }
    if (!isFlushed() || !markIfDue(endpoint)) {
      worker.progress();
      return 0;
    }
    if (bytes >= Wire.LEAST_RENDEZVOUS_BYTES && Wire.canLend(source)) {
      peer.noteHandshake();
      announced = (int) Math.min(bytes, Wire.MAX_ANNOUNCED_BYTES);
      bytesSinceMarker += Wire.LEAST_RENDEZVOUS_BYTES;
      sendFrame(endpoint, stamp, announced, Wire.ANNOUNCE, 0);
      return sendPieces(endpoint, source.segment().address() + offset);
    }
    int length = (int) Math.min(bytes, Wire.MAX_DATA_BYTES);
    MemorySegment.copy(source.segment(), offset, frame, HEADER_BYTES, length);
    bytesSinceMarker += FRAME_COST + length;
    sendFrame(endpoint, stamp, length, Wire.DATA, length);
    return length;
  }

  /** Returns whether UCX has taken the last frame. */
  boolean isFlushed() {
    return sending.isEmpty() || sending.poll();
  }

  void release() {
    sending.release(worker.handle);
    pieces.release(worker.handle);
    markers.release(worker.handle);
  }

  /** Returns the bytes of the pieces that the peer has read. */
  private long sendPieces(long endpoint, long address) {
    while (inFlight < announced && !pieces.isFull()) {
      int length = Math.min(announced - inFlight, Wire.PIECE_BYTES);
      pieces.add(worker.send(endpoint, address + inFlight, length, tag + 1));
      inFlight += length;
    }
    worker.progress();
    int taken = 0;
    if (isFlushed()) {
      int count = 0;
      for (; pieces.poll(); count++) {
        taken += Math.min(announced - taken, Wire.PIECE_BYTES);
      }
      if (count > 0) {
        sendFrame(endpoint, 0, taken, Wire.COMMIT, 0);
      }
    }
    announced -= taken;
    inFlight -= taken;
    return taken;
  }

  private void sendFrame(long endpoint, long stamp, int length, int kind, int payloadBytes) {
    Wire.putHeader(frame, stamp, length, kind);
    sending.add(worker.send(endpoint, frame.address(), HEADER_BYTES + payloadBytes, tag));
  }

  /** Returns false if the peer is too far behind. */
  private boolean markIfDue(long endpoint) {
    if (marker == 0) {
      frame = worker.allocate(Wire.FRAME_BYTES);
      MemorySegment constant = worker.allocate(HEADER_BYTES);
      Wire.putHeader(constant, 0, 0, Wire.MARKER);
      marker = constant.address();
    }
    if (bytesSinceMarker >= BYTES_PER_MARKER) {
      if (!markers.pollAll() && markers.isFull()) {
        return false;
      }
      bytesSinceMarker = 0;
      peer.noteHandshake();
      markers.add(worker.sendSync(endpoint, marker, HEADER_BYTES, tag));
    }
    return true;
  }
}
