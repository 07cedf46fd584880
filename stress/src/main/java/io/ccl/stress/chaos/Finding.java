package io.ccl.stress.chaos;

/** A trial found that ccl did not behave as documented. */
final class Finding extends RuntimeException {
  private static final long serialVersionUID = 1;

  Finding(String what) {
    super(what);
  }

  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new Finding(otherwise);
    }
  }
}
