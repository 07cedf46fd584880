package io.ccl.internal;

/** The counters behind {@code CollectiveStats}, reused from call to call. */
public final class CallCounters {
  public String algorithm = "none";
  public String transport = "none";
  public long steps;
  public long bytesSent;
  public long bytesReceived;
  public long reductionLaunches;

  public void clear() {
    steps = 0;
    bytesSent = 0;
    bytesReceived = 0;
    reductionLaunches = 0;
  }

  @SuppressWarnings({"ReferenceEquality", "StringEquality"})
  public void name(String newAlgorithm, String newTransport) {
    // Skips needless stores: the garbage collector's write barrier shows in the time of a small
    // all-reduce.
    if (algorithm != newAlgorithm || transport != newTransport) {
      algorithm = newAlgorithm;
      transport = newTransport;
    }
  }

  public void nameAlgorithm(String newAlgorithm) {
    name(newAlgorithm, transport);
  }

  public void set(CallCounters other) {
    name(other.algorithm, other.transport);
    steps = other.steps;
    bytesSent = other.bytesSent;
    bytesReceived = other.bytesReceived;
    reductionLaunches = other.reductionLaunches;
  }
}
