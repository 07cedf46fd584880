package io.ccl.runtime.membership;

import io.ccl.spi.RankContext;

/** One rank's place on the control plane of a job. Thread-safe. */
public interface Job extends AutoCloseable {
  RankContext context();

  /** Returns the membership of all ranks. */
  Membership world();

  /** Fails all of this rank's communicators, on all their ranks, because its program threw. */
  void abort(String reason);

  /** As {@link #abort(String)}, with what was thrown as the reason. It allocates nothing. */
  void abort(Throwable thrown);

  /**
   * Releases threads and sockets, once what was to be told to the others is on its way. Memberships
   * that have not been left count as aborted. A second call does nothing.
   */
  @Override
  void close();
}
