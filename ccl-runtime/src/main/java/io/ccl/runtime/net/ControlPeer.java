package io.ccl.runtime.net;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a {@link FailureDetector} knows of another rank. Times are by the detector's clock. */
final class ControlPeer {
  final int rank;
  final ReliableStream stream = new ReliableStream();

  /** The open connections: two if both ranks connected at once. */
  final List<ControlConnection> links = new ArrayList<>(1);

  /** The connection that this rank is trying to open. */
  @Nullable ControlConnection attempt;

  long connectAt;
  long heardAt;

  /** That it has closed or died. It is reported once its connections are read to their end. */
  @Nullable PeerLoss evidence;

  long evidenceAt;

  /** Why a connection ended, until a new one opens. */
  @Nullable String breakage;

  /** Since when its port has refused connections. */
  @Nullable Long refusedAt;

  /** How many connections to it have opened since this rank began to close. */
  int closingAttempts;

  boolean lost;
  boolean expelled;

  /** Whether it may have gone on without this rank, so that its closed port proves nothing. */
  boolean doubted;

  ControlPeer(int rank, long now, long connectAt) {
    this.rank = rank;
    this.heardAt = now;
    this.connectAt = connectAt;
  }

  boolean isGone() {
    return lost || evidence != null;
  }

  boolean needsConnection() {
    return !isGone() && attempt == null && (links.isEmpty() || breakage != null);
  }

  /** Returns whether its host has accepted a connection that its process has yet to answer. */
  boolean isAwaitingHandshake() {
    return attempt != null && attempt.isConnected();
  }

  /** Returns whether something is yet to be handed to the operating system. */
  boolean hasUnsent() {
    return !isGone() && stream.hasUnsent();
  }

  void setEvidence(PeerLoss loss, long now) {
    if (evidence == null) {
      evidence = loss;
      evidenceAt = now;
    }
  }

  /** Forgets a connection that has ended, so that the next tick opens another. */
  void broke(ControlConnection link, String why) {
    stream.ended(link);
    links.remove(link);
    breakage = why;
  }
}
