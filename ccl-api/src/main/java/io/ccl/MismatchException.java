package io.ccl;

/**
 * Ranks disagreed about a call. The message gives the call, the field and what each rank passed.
 */
public final class MismatchException extends CclException {
  private static final long serialVersionUID = 1;

  /** Creates an exception with this message. */
  public MismatchException(String message) {
    super(message);
  }
}
