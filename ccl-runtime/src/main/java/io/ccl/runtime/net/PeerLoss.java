package io.ccl.runtime.net;

/**
 * Why a rank is no longer there.
 *
 * @param kind {@code PEER} for an orderly close, {@code DEATH} or {@code SILENCE}
 * @param what text that follows the rank's name, such as {@code died}
 * @param isOwnFault whether the rank gave up on this one because this one was paused
 */
public record PeerLoss(FailureCause.Kind kind, String what, boolean isOwnFault) {
  static final PeerLoss CLOSED = new PeerLoss(FailureCause.Kind.PEER, "has left the job");

  public PeerLoss(FailureCause.Kind kind, String what) {
    this(kind, what, false);
  }

  static PeerLoss expelled(boolean wasPaused) {
    String what = "went on without this rank, which was paused or cut off";
    return new PeerLoss(FailureCause.Kind.SILENCE, what, wasPaused);
  }

  /** Returns false for a silent rank, which may be running on the far side of a partition. */
  public boolean isCertain() {
    return kind != FailureCause.Kind.SILENCE;
  }

  public boolean isOrderly() {
    return kind == FailureCause.Kind.PEER;
  }
}
