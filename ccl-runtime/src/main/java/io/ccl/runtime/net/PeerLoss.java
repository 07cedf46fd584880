package io.ccl.runtime.net;

/**
 * Why a rank is no longer there.
 *
 * @param kind {@code PEER} for an orderly close, {@code DEATH} or {@code SILENCE}
 * @param what text that follows the rank's name, such as {@code died}
 */
public record PeerLoss(FailureCause.Kind kind, String what) {
  static final PeerLoss CLOSED = new PeerLoss(FailureCause.Kind.PEER, "has left the job");

  /** Returns false for a silent rank, which may be running on the far side of a partition. */
  public boolean isCertain() {
    return kind != FailureCause.Kind.SILENCE;
  }

  public boolean isOrderly() {
    return kind == FailureCause.Kind.PEER;
  }
}
