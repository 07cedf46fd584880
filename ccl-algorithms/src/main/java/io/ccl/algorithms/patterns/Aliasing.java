package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Area;

/**
 * How a rank's input and output lie.
 *
 * @param inPlace whether they are one memory
 * @param inputStart if so, where the input starts, counted from the start of the output
 */
public record Aliasing(boolean inPlace, long inputStart) {
  /** Returns a range under the one name that its memory has. */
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
