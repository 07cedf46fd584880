package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** One rank's share of one group, as both its transport and the switchboard see it. */
final class TcpGroup {
  private final int rank;
  private final GroupKeys keys;
  private final UUID id;
  private final @Nullable SSLContext tls;
  private final ConnectionSlot[] lines;
  private volatile @Nullable Throwable fault;

  TcpGroup(int rank, int size, GroupKeys keys, @Nullable SSLContext tls) {
    this.rank = rank;
    this.keys = keys;
    this.id = keys.groupId();
    this.tls = tls;
    this.lines = new ConnectionSlot[2 * size];
    for (int i = 0; i < lines.length; i++) {
      lines[i] = new ConnectionSlot();
    }
  }

  static int index(Lane lane, int peer) {
    return 2 * peer + (lane == Lane.COLLECTIVE ? 0 : 1);
  }

  int rank() {
    return rank;
  }

  int size() {
    return lines.length / 2;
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

  ConnectionSlot line(Lane lane, int peer) {
    return lines[index(lane, peer)];
  }

  /**
   * Notes why a connection cannot be made although its peer is not lost. It allocates nothing.
   *
   * @param cause a {@link CclException} if it is worded for the user already
   */
  void fail(Throwable cause) {
    if (fault == null) {
      fault = cause;
    }
  }

  boolean hasFailed() {
    return fault != null;
  }

  /** Throws what {@link #fail} was told of. */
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
    for (ConnectionSlot line : lines) {
      line.close();
    }
  }
}
