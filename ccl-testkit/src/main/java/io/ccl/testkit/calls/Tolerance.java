package io.ccl.testkit.calls;

/** When a floating-point reduction may differ from the oracle's by rounding. */
public enum Tolerance {
  NEVER,
  /** When the backend's own collectives ran it. */
  IF_NATIVE,
  /** Always: the result depends on an order that is not promised. */
  ALWAYS
}
