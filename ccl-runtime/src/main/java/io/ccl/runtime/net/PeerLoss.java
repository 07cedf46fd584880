package io.ccl.runtime.net;

/**
 * Why a rank is no longer there.
 *
 * @param what text that follows the rank's name, such as {@code died}
 */
public record PeerLoss(Kind kind, String what) {
  static final PeerLoss CLOSED = new PeerLoss(Kind.CLOSED, "has left the job");

  /** What the evidence proves. */
  public enum Kind {
    /** It closed in good order, after it had left its communicators. */
    CLOSED,
    /** Its port refuses connections, so the process has ended. */
    DIED,
    /** Nothing: it may be running on the far side of a partition. */
    SILENT
  }

  public boolean isCertain() {
    return kind != Kind.SILENT;
  }
}
