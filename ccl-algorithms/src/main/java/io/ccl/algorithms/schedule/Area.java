package io.ccl.algorithms.schedule;

/** The memory that a step's offsets refer to. */
public enum Area {
  /** The caller's input, which no step writes. In place, it is written as {@link #OUTPUT}. */
  INPUT,
  OUTPUT,
  /** The executor's own memory, whose contents are undefined when a schedule starts. */
  SCRATCH
}
