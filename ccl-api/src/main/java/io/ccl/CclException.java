package io.ccl;

import org.jspecify.annotations.Nullable;

/**
 * A failure of communication or of its surroundings. After one from a call that communicates, the
 * communicator stays failed.
 */
public class CclException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Makes one whose message names the cause and, where there is one, the remedy. */
  public CclException(String message) {
    super(message);
  }

  /** Makes one that another exception led to. */
  public CclException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
