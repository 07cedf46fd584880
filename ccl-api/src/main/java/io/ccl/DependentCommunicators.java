package io.ccl;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The duplicates of a communicator that ccl made for its own use, as for a {@link GradientReducer}.
 * The program has no handle on them, so {@link Communicator#abort} aborts them too.
 */
final class DependentCommunicators {
  private final List<Communicator> open = new ArrayList<>();
  private @Nullable String abortReason;

  /** Adds a duplicate, and aborts it if its parent was aborted while it was being made. */
  void add(Communicator duplicate) {
    String reason;
    synchronized (this) {
      open.add(duplicate);
      reason = abortReason;
    }
    if (reason != null) {
      duplicate.abort(reason);
    }
  }

  synchronized void remove(Communicator duplicate) {
    open.remove(duplicate);
  }

  void abort(String reason) {
    Communicator duplicate;
    while ((duplicate = takeNext(reason)) != null) {
      duplicate.abort(reason);
    }
  }

  /** It allocates nothing, so that an abort works on a full heap. */
  private synchronized @Nullable Communicator takeNext(String reason) {
    abortReason = reason;
    return open.isEmpty() ? null : open.removeLast();
  }
}
