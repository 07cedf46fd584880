package io.ccl;

import org.jspecify.annotations.Nullable;

/**
 * A failure of communication, or of the system that it runs on. Once a call that communicates has
 * thrown one, the communicator stays failed.
 */
public class CclException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Creates an exception whose message names the cause and, where there is one, the remedy. */
  public CclException(String message) {
    super(message);
  }

  /** Creates an exception with a cause. */
  public CclException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
