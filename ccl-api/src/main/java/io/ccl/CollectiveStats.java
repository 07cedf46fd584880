package io.ccl;

import io.ccl.internal.CallCounters;

/**
 * What one call did on this rank. Byte counts are of payload, without framing. For the algorithm
 * {@code native}, whose traffic ccl cannot see, they are the lengths of the input and the output.
 */
public final class CollectiveStats {
  private final String algorithm;
  private final String transport;
  private final long steps;
  private final long bytesSent;
  private final long bytesReceived;
  private final long reductionLaunches;

  CollectiveStats(CallCounters counters) {
    this.algorithm = counters.algorithm;
    this.transport = counters.transport;
    this.steps = counters.steps;
    this.bytesSent = counters.bytesSent;
    this.bytesReceived = counters.bytesReceived;
    this.reductionLaunches = counters.reductionLaunches;
  }

  /**
   * Returns the algorithm that ran, such as {@code ring}; {@code native} for the backend's own. A
   * call made of several collectives gives that of the last.
   */
  public String algorithm() {
    return algorithm;
  }

  /** Returns what carried the data, such as {@code shm}. */
  public String transport() {
    return transport;
  }

  /** Returns the rounds in which this rank sent or received, over all tiles. */
  public long steps() {
    return steps;
  }

  /** Returns the bytes that this rank sent to others. */
  public long bytesSent() {
    return bytesSent;
  }

  /** Returns the bytes that this rank received from others. */
  public long bytesReceived() {
    return bytesReceived;
  }

  /** Returns how many times this rank ran a reduction kernel. */
  public long reductionLaunches() {
    return reductionLaunches;
  }

  @Override
  public String toString() {
    return "%s over %s: %d steps, %d bytes sent, %d received, %d reduction launches"
        .formatted(algorithm, transport, steps, bytesSent, bytesReceived, reductionLaunches);
  }
}
