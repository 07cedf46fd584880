package io.ccl.backend.ucx;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;

/** One communicator's transport: a UCX worker, and a {@link Peer} for each other rank. */
final class UcxTransport implements RankTransport {
  /** How often a wait to send asks the runtime whether the peer has closed. */
  private static final int POLLS_PER_CHECK = 256;

  private final Group group;
  private final Worker worker;
  private final Runnable onClose;
  private final Peer[] peers;
  private final List<Integer> connected = new ArrayList<>();
  private int polls;

  UcxTransport(Group group, Worker worker, List<byte[]> addresses, Runnable onClose) {
    this.group = group;
    this.worker = worker;
    this.onClose = onClose;
    this.peers = new Peer[group.size()];
    int secret = tagBits(group.secret());
    int ownRank = group.rank();
    for (int rank = 0; rank < peers.length; rank++) {
      peers[rank] = new Peer(worker, addresses.get(rank), secret, ownRank, rank);
    }
  }

  @Override
  public String name() {
    return UcxBackend.NAME;
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    enter();
    try {
      if (peers[peer].startsSending()) {
        // UCX logs an error if it is asked to connect to a worker that is gone.
        failIfLeft(peer);
        connected.add(peer);
      }
      return peers[peer].outbox(lane).send(stamp, source, offset, bytes);
    } finally {
      worker.lock.unlock();
    }
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    enter();
    try {
      return peers[peer].inbox(lane).receive(sink);
    } finally {
      worker.lock.unlock();
    }
  }

  @Override
  public boolean flush(Lane lane) {
    boolean flushed = true;
    for (int i = 0; i < connected.size(); i++) {
      flushed &= flush(lane, connected.get(i));
    }
    return flushed;
  }

  @Override
  public boolean flush(Lane lane, int peer) {
    enter();
    try {
      return peers[peer].failure() != null || peers[peer].outbox(lane).isFlushed() || waitFor(peer);
    } finally {
      worker.lock.unlock();
    }
  }

  @Override
  public boolean drain() {
    enter();
    try {
      boolean drained = true;
      for (int peer : connected) {
        drained &= peers[peer].drain() || waitFor(peer);
      }
      return drained;
    } finally {
      worker.lock.unlock();
    }
  }

  @Override
  public Optional<String> evidence(int peer) {
    worker.lock.lock();
    try {
      Peer other = peers[peer];
      if (worker.isClosed() || other.failure() == null || worker.progress()) {
        return Optional.empty();
      }
      boolean more =
          other.inbox(Lane.COLLECTIVE).hasFragment(null)
              || other.inbox(Lane.MESSAGE).hasFragment(null);
      return more ? Optional.empty() : Optional.ofNullable(other.failure());
    } finally {
      worker.lock.unlock();
    }
  }

  @Override
  public void close() {
    worker.lock.lock();
    try {
      if (!worker.isClosed()) {
        // No receive may be left to match a message once the first endpoint has closed.
        for (Peer peer : peers) {
          peer.release();
        }
        for (Peer peer : peers) {
          peer.disconnect();
        }
        worker.destroy();
      }
    } finally {
      worker.lock.unlock();
    }
    onClose.run();
  }

  /**
   * Makes progress, and returns whether the peer is lost. Shared memory reports no error if its
   * reader has closed.
   */
  private boolean waitFor(int peer) {
    worker.progress();
    if (++polls % POLLS_PER_CHECK == 0) {
      connected.forEach(this::failIfLeft);
    }
    return peers[peer].failure() != null;
  }

  private void failIfLeft(int peer) {
    if (group.hasLeft(peer)) {
      peers[peer].fail("it has closed this communicator");
    }
  }

  private void enter() {
    worker.lock.lock();
    if (worker.isClosed()) {
      worker.lock.unlock();
      throw new IllegalStateException("the ucx transport is closed");
    }
  }

  /** Returns bits that keep other jobs' messages from matching. They travel unencrypted. */
  private static int tagBits(byte[] secret) {
    CRC32C checksum = new CRC32C();
    checksum.update(secret);
    return (int) checksum.getValue();
  }
}
