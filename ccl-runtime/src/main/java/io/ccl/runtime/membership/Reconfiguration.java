package io.ccl.runtime.membership;

/**
 * What a rank asks of the successor of a membership.
 *
 * @param method what the program called, for errors
 * @param minSize the size to wait for; the greatest that any member asks for counts
 * @param admits whether this rank offers the newcomers that wait at it
 */
public record Reconfiguration(String method, int minSize, boolean admits) {
  public static final Reconfiguration SHRINK = new Reconfiguration("shrink", 1, false);

  /** A newcomer asks for nothing, and waits for as long as the survivors do. */
  public static final Reconfiguration JOIN = to(1);

  public static Reconfiguration to(int minSize) {
    return new Reconfiguration("reconfigure", minSize, true);
  }
}
