package io.ccl.runtime.net;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link SocketControlPlane} has and knows of another rank. Times are by {@code nanoTime}.
 */
final class ControlPeer {
  final int rank;
  final ReliableStream messages = new ReliableStream();

  /** The open links: two if both ranks called at once. */
  final List<ControlConnection> links = new ArrayList<>(1);

  @Nullable ControlConnection call;
  long callAt;
  long heardAt;

  /** That it has closed or died. This is reported once its links have been read to their end. */
  @Nullable PeerLoss evidence;

  long evidenceAt;

  /** Why a link ended, until a new one opens. */
  @Nullable String breakage;

  /** Since when its port has refused calls. */
  @Nullable Long refusedAt;

  /** How many links to it have opened since this rank began to close. */
  int closingAttempts;

  boolean lost;
  boolean expelled;

  /** Whether it may have gone on without this rank, so that its end would prove no death. */
  boolean doubted;

  ControlPeer(int rank, long now, long callAt) {
    this.rank = rank;
    this.heardAt = now;
    this.callAt = callAt;
  }

  boolean isGone() {
    return lost || evidence != null;
  }

  boolean needsCall() {
    return !isGone() && call == null && (links.isEmpty() || breakage != null);
  }

  /** Returns whether its host has taken a call that its process has yet to answer. */
  boolean isAwaitingHandshake() {
    return call != null && call.isConnected();
  }

  /** Returns whether something is yet to be handed to the operating system. */
  boolean hasUnsent() {
    return !isGone() && messages.hasUnsent();
  }

  void setEvidence(PeerLoss loss) {
    if (evidence == null) {
      evidence = loss;
      evidenceAt = System.nanoTime();
    }
  }

  /** Forgets a link that has ended, and arranges for a new call. */
  void broke(ControlConnection link, String why) {
    messages.ended(link);
    links.remove(link);
    breakage = why;
  }
}
