package io.ccl.spi;

/** The independent streams between two ranks. A full lane never holds up the other. */
public enum Lane {
  /** Collectives. */
  COLLECTIVE,
  /** Point-to-point messages. */
  MESSAGE
}
