package io.ccl.cli.support;

/** Input that a command cannot use. The message is one line with the cause and the remedy. */
public final class UsageException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** Makes one with this message. */
  public UsageException(String message) {
    super(message);
  }

  /** Throws one unless the condition holds. */
  public static void unless(boolean condition, String message) {
    if (!condition) {
      throw new UsageException(message);
    }
  }
}
