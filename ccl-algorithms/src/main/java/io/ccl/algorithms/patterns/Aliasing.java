package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Area;

/**
 * Whether and how a rank's input and output overlap.
 *
 * @param inPlace whether one lies within the other
 * @param inputStart if so, where the input starts, counted from the start of the output
 */
public record Aliasing(boolean inPlace, long inputStart) {
  /** In place, translates an input range to the output range that is the same memory. */
  Range resolve(Range range) {
    return inPlace && range.area() == Area.INPUT
        ? new Range(Area.OUTPUT, range.offset() + inputStart, range.count())
        : range;
  }

  boolean same(Range first, Range second) {
    Range a = resolve(first);
    Range b = resolve(second);
    return a.area() == b.area() && a.offset() == b.offset() && a.count() == b.count();
  }

  boolean overlap(Range first, Range second) {
    Range a = resolve(first);
    Range b = resolve(second);
    return a.area() == b.area()
        && a.count() > 0
        && b.count() > 0
        && a.offset() < b.offset() + b.count()
        && b.offset() < a.offset() + a.count();
  }
}
