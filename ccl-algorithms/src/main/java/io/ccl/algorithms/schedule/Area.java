package io.ccl.algorithms.schedule;

/** The symbolic memory that a step names. */
public enum Area {
  /** The caller's input, which is never written through this name. */
  INPUT,
  OUTPUT,
  /** The executor's own memory, whose contents are undefined when a schedule starts. */
  SCRATCH
}
