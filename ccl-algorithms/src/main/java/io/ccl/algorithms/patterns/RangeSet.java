package io.ccl.algorithms.patterns;

import io.ccl.algorithms.schedule.Area;
import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;

/** A union of ranges, searched in logarithmic time because a round may have thousands of steps. */
final class RangeSet {
  private final Aliasing aliasing;
  private final Map<Area, TreeMap<Long, Long>> endsByStart = new EnumMap<>(Area.class);

  RangeSet(Aliasing aliasing) {
    this.aliasing = aliasing;
  }

  void add(Range range) {
    Range added = aliasing.resolve(range);
    TreeMap<Long, Long> runs = endsByStart.get(added.area());
    if (runs == null) {
      runs = new TreeMap<>();
      endsByStart.put(added.area(), runs);
    }
    long start = added.offset();
    long end = start + added.count();
    for (var run = runs.floorEntry(end);
        run != null && run.getValue() >= start;
        run = runs.floorEntry(end)) {
      start = Math.min(start, run.getKey());
      end = Math.max(end, run.getValue());
      runs.remove(run.getKey());
    }
    runs.put(start, end);
  }

  boolean overlaps(Range range) {
    Range asked = aliasing.resolve(range);
    TreeMap<Long, Long> runs = endsByStart.get(asked.area());
    var run = runs == null ? null : runs.lowerEntry(asked.offset() + asked.count());
    return run != null && run.getValue() > asked.offset();
  }
}
