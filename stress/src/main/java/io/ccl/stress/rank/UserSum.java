package io.ccl.stress.rank;

import io.ccl.ReduceOp;
import java.io.IOException;

/** A sum as a user's operator, which can be told to throw a checked exception, as Kotlin's can. */
final class UserSum {
  static final String MESSAGE = "the operator was told to throw";
  static final ReduceOp INTS = ReduceOp.ofIntegers("user-sum", (x, y) -> check() + x + y);
  static final ReduceOp FLOATS = ReduceOp.ofFloatingPoint("user-sum", (x, y) -> check() + x + y);

  private static volatile boolean throwing;

  private UserSum() {}

  static void setThrowing(boolean value) {
    throwing = value;
  }

  /** Returns whether an exception is this operator's, or was caused by it. */
  static boolean threw(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return MESSAGE.equals(thrown.getMessage()) || (cause != null && threw(cause));
  }

  private static int check() {
    if (throwing) {
      UserSum.<RuntimeException>throwUnchecked(new IOException(MESSAGE));
    }
    return 0;
  }

  @SuppressWarnings("unchecked")
  private static <T extends Throwable> void throwUnchecked(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
