package io.ccl.spi;

/**
 * The two independent streams between any two ranks. There will never be more. A full lane never
 * blocks the other.
 */
public enum Lane {
  /** Collectives. */
  COLLECTIVE,
  /** Point-to-point messages. */
  MESSAGE
}
