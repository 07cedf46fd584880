package io.ccl;

/** The failure of one {@link Rpc#call}, after which other calls go on working. */
public final class RpcException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why a call failed. Later releases may add more. */
  public enum Reason {
    /** The rank has no handler of that name. */
    UNKNOWN_NAME,
    /** The handler threw, or returned null or too much. The message says what. */
    HANDLER_FAILED,
    /** The rank is running its limit of handlers, and did not start this one. */
    OVERLOADED,
    /** No reply came in time. The handler may have run, or may still run. */
    DEADLINE_EXCEEDED
  }

  private final Reason reason;

  RpcException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  /** Returns why the call failed. */
  public Reason reason() {
    return reason;
  }
}
