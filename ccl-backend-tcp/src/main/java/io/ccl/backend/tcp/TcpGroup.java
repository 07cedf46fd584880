package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * One rank's connections within one group. Its transport and the {@link ConnectionManager} share
 * it.
 */
final class TcpGroup {
  private final int rank;
  private final GroupKeys keys;
  private final UUID id;
  private final @Nullable SSLContext tls;
  private final ConnectionSlot[] slots;
  private volatile @Nullable Throwable fault;

  TcpGroup(int rank, int size, GroupKeys keys, @Nullable SSLContext tls) {
    this.rank = rank;
    this.keys = keys;
    this.id = keys.groupId();
    this.tls = tls;
    this.slots = new ConnectionSlot[2 * size];
    for (int i = 0; i < slots.length; i++) {
      slots[i] = new ConnectionSlot();
    }
  }

  static int index(Lane lane, int peer) {
    return 2 * peer + (lane == Lane.COLLECTIVE ? 0 : 1);
  }

  int rank() {
    return rank;
  }

  int size() {
    return slots.length / 2;
  }

  GroupKeys keys() {
    return keys;
  }

  UUID id() {
    return id;
  }

  @Nullable SSLContext tls() {
    return tls;
  }

  ConnectionSlot slot(Lane lane, int peer) {
    return slots[index(lane, peer)];
  }

  /**
   * Records a failure to connect that does not mean that the peer is lost. It allocates nothing.
   *
   * @param cause a {@link CclException} if it already has a message for the user
   */
  void fail(Throwable cause) {
    if (fault == null) {
      fault = cause;
    }
  }

  boolean hasFailed() {
    return fault != null;
  }

  /** Throws the first failure passed to {@link #fail}, if any. */
  void checkFault() {
    Throwable cause = fault;
    if (cause instanceof CclException worded) {
      throw new CclException(String.valueOf(worded.getMessage()), worded.getCause());
    }
    if (cause != null) {
      throw new CclException(
          "the tcp backend of rank " + rank + " failed while making a connection: " + cause, cause);
    }
  }

  void close() {
    for (ConnectionSlot slot : slots) {
      slot.close();
    }
  }
}
