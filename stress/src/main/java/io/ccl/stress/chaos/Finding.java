package io.ccl.stress.chaos;

/** ccl broke a promise. */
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
