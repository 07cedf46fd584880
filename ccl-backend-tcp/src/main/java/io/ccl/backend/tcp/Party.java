package io.ccl.backend.tcp;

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

  void close() {
    for (Line line : lines) {
      line.close();
    }
  }
}
