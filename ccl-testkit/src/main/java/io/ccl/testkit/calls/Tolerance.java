package io.ccl.testkit.calls;

/** When a floating-point reduction may differ from the oracle's by rounding. */
public enum Tolerance {
  NEVER,
  /** Only when the backend's native collectives ran it. */
  IF_NATIVE,
  /** Always, because the result depends on an order of reduction that is not specified. */
  ALWAYS
}
