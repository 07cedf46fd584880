package io.ccl.testkit.transport;

/** What traffic does or checks, beyond sending bytes and comparing what arrives. */
enum TrafficOption {
  /** Checks stamps, and where offers and fragments are cut. */
  FRAMING,
  /** The sink takes only part of what it is offered, or nothing. */
  NIBBLING,
  /** The sender overwrites bytes as soon as they are taken. */
  OVERWRITING
}
