package io.ccl.internal;

import java.util.concurrent.atomic.AtomicLong;

/**
 * What one rank has done on a communicator and its predecessors. The plain fields are written under
 * a lock, so that counting costs no atomic instruction, and are read with none.
 */
public final class Totals {
  public long collectives;
  public long messages;
  public long bytesSent;
  public long bytesReceived;
  public long failures;
  public long reconfigurations;
  public final AtomicLong waitedNanos = new AtomicLong();
}
