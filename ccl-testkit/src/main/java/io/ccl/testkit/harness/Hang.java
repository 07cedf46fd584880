package io.ccl.testkit.harness;

import io.ccl.CclTimeoutException;

/** A deadline has passed. Such a case is not shrunk, because every attempt would wait as long. */
final class Hang extends AssertionError {
  private static final long serialVersionUID = 1;

  Hang(String message) {
    super(message);
  }

  static boolean caused(Throwable failure) {
    for (Throwable link = failure; link != null; link = link.getCause()) {
      if (link instanceof Hang || link instanceof CclTimeoutException) {
        return true;
      }
    }
    return false;
  }
}
