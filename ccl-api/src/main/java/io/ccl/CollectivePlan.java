package io.ccl;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** How a collective would run, as {@link Communicator#explain} found without running it. */
public final class CollectivePlan {
  private final String algorithm;
  private final String reason;
  private final Map<String, Duration> estimates = new LinkedHashMap<>();

  CollectivePlan(String algorithm, String reason, Map<String, Double> micros) {
    this.algorithm = algorithm;
    this.reason = reason;
    micros.entrySet().stream()
        .sorted(Map.Entry.comparingByValue())
        .forEach(
            each ->
                estimates.put(each.getKey(), Duration.ofNanos(Math.round(1000 * each.getValue()))));
  }

  /** Returns the name that {@link CollectiveStats#algorithm} would give. */
  public String algorithm() {
    return algorithm;
  }

  /** Returns why that algorithm is chosen, and what the estimates rest on, in no fixed format. */
  public String reason() {
    return reason;
  }

  /**
   * Returns the time that a cost model gives the call. It is empty for a backend's native
   * collective, and for a schedule too large to model.
   */
  public Optional<Duration> estimatedTime() {
    return Optional.ofNullable(estimates.get(algorithm));
  }

  /**
   * Returns the modelled time of each of ccl's algorithms that suits the call, the fastest first.
   */
  public Map<String, Duration> estimates() {
    return Collections.unmodifiableMap(estimates);
  }

  @Override
  public String toString() {
    return algorithm
        + estimatedTime().map(time -> ", about " + time.toNanos() / 1000 + " us").orElse("")
        + ": "
        + reason;
  }
}
