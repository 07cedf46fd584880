package io.ccl.spi;

/**
 * The independent streams between two ranks: always these two. A full one never holds up the other.
 */
public enum Lane {
  /** Collectives. */
  COLLECTIVE,
  /** Point-to-point messages. */
  MESSAGE
}
