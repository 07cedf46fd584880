package io.ccl.backend.ucx;

import io.ccl.spi.Lane;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The endpoint to another rank, made when first needed, and the two lanes each way. */
final class Peer {
  private static final long HANDSHAKE_NANOS = 50_000_000;

  final Worker worker;
  private final byte[] address;
  private final Outbox[] outboxes = new Outbox[2];
  private final Inbox[] inboxes = new Inbox[2];
  private final Requests flushing = new Requests(this, 1);
  private long endpoint;
  private boolean sends;
  private boolean handshakeStarted;
  private long handshakeNanos;
  private boolean usedSinceFlush;
  private @Nullable String failure;

  Peer(Worker worker, byte[] address, int secret, int ownRank, int rank) {
    this.worker = worker;
    this.address = address;
    for (Lane lane : Lane.values()) {
      outboxes[index(lane)] = new Outbox(this, Wire.tag(secret, ownRank, lane));
      inboxes[index(lane)] = new Inbox(this, Wire.tag(secret, rank, lane));
    }
  }

  Outbox outbox(Lane lane) {
    return outboxes[index(lane)];
  }

  Inbox inbox(Lane lane) {
    return inboxes[index(lane)];
  }

  /** Returns true the first time, and false from then on. */
  boolean startsSending() {
    boolean first = !sends;
    sends = true;
    return first;
  }

  /** Returns the endpoint to send on, or 0 if the peer has failed. */
  long endpointForSending() {
    connect();
    usedSinceFlush = true;
    return failure == null ? endpoint : 0;
  }

  /** Makes the endpoint, unless there is one or the peer has failed. */
  void connect() {
    if (endpoint == 0 && failure == null) {
      long made = worker.connect(address);
      if (UcxAbi.isError(made)) {
        fail(
            "UCX cannot connect to it ("
                + Ucp.describe(made)
                + "): check CCL_UCX_TRANSPORTS and CCL_UCX_DEVICES on both hosts");
      } else {
        endpoint = made;
      }
    }
  }

  @Nullable String failure() {
    return failure;
  }

  void fail(long status) {
    fail("UCX reports: " + Ucp.describe(status));
  }

  void fail(String reason) {
    failure = failure == null ? reason : failure;
  }

  /** Returns whether all that was sent has reached the peer, or the peer has failed. */
  boolean drain() {
    if (endpoint == 0 || failure != null) {
      return true;
    }
    if (!outboxes[0].isFlushed() || !outboxes[1].isFlushed() || !flushing.pollAll()) {
      return false;
    }
    if (usedSinceFlush) {
      usedSinceFlush = false;
      flushing.add(worker.flush(endpoint));
    }
    return flushing.pollAll();
  }

  /** Cancels the receives that have not matched, and gives all requests back to UCX. */
  void release() {
    flushing.release(worker.handle);
    for (int lane = 0; lane < outboxes.length; lane++) {
      outboxes[lane].release();
      inboxes[lane].release();
    }
  }

  /** Is told of each send that needs an answer. The first starts UCX's wire-up handshake. */
  void noteHandshake() {
    if (!handshakeStarted) {
      handshakeStarted = true;
      handshakeNanos = System.nanoTime();
    }
  }

  void disconnect() {
    // An assertion in UCX 1.13 ends the peer's process if this side closes during that handshake.
    while (handshakeStarted && System.nanoTime() - handshakeNanos < HANDSHAKE_NANOS) {
      if (!worker.progress()) {
        LockSupport.parkNanos(HANDSHAKE_NANOS / 100);
      }
    }
    if (endpoint != 0) {
      worker.disconnect(endpoint);
      endpoint = 0;
    }
  }

  private static int index(Lane lane) {
    return lane == Lane.COLLECTIVE ? 0 : 1;
  }
}
