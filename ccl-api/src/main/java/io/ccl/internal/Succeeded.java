package io.ccl.internal;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How a communicator's ranks relate to those of the one that it succeeds.
 *
 * @param previousRanks each rank's old number, or -1 for a newcomer
 */
public record Succeeded(int previousSize, List<Integer> previousRanks) {
  /** Compares two lists of job ranks. */
  public static Succeeded of(List<Integer> before, List<Integer> now) {
    Map<Integer, Integer> oldRanks = new HashMap<>();
    before.forEach(jobRank -> oldRanks.put(jobRank, oldRanks.size()));
    return new Succeeded(
        before.size(), now.stream().map(each -> oldRanks.getOrDefault(each, -1)).toList());
  }
}
