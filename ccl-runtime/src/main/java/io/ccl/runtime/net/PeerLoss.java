package io.ccl.runtime.net;

/**
 * Why a rank is no longer there.
 *
 * @param what words that follow the rank's name, such as {@code died}
 */
public record PeerLoss(Kind kind, String what) {
  static final PeerLoss CLOSED = new PeerLoss(Kind.CLOSED, "has left the job");

  /** What the evidence proves. */
  public enum Kind {
    /** It said so, after its communicators' coordinators had its goodbyes. */
    CLOSED,
    /** Its host says that the process has ended. */
    DIED,
    /** Nothing: it may be running on the far side of a partition. */
    SILENT
  }

  public boolean isCertain() {
    return kind != Kind.SILENT;
  }
}
