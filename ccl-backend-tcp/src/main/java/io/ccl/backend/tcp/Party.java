package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** One rank's share of one group, as both its transport and the switchboard see it. */
final class Party {
  private final int rank;
  private final Keys keys;
  private final UUID id;
  private final @Nullable SSLContext tls;
  private final Line[] lines;
  private volatile @Nullable Throwable fault;

  Party(int rank, int size, Keys keys, @Nullable SSLContext tls) {
    this.rank = rank;
    this.keys = keys;
    this.id = keys.groupId();
    this.tls = tls;
    this.lines = new Line[2 * size];
    for (int i = 0; i < lines.length; i++) {
      lines[i] = new Line();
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

  Keys keys() {
    return keys;
  }

  UUID id() {
    return id;
  }

  @Nullable SSLContext tls() {
    return tls;
  }

  Line line(Lane lane, int peer) {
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
    for (Line line : lines) {
      line.close();
    }
  }
}
