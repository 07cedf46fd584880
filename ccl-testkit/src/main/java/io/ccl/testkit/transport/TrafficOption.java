package io.ccl.testkit.transport;

/** What traffic does or checks, beyond sending bytes and comparing what arrives. */
enum TrafficOption {
  /** Checks stamps, and where offers and fragments are cut. */
  CHECK_FRAMING,
  /** The sink takes only part of what it is offered, or nothing. */
  PARTIAL_CONSUMPTION,
  /** The sender overwrites bytes as soon as they are taken. */
  OVERWRITE_SOURCE
}
