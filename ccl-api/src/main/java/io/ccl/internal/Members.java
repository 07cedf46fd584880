package io.ccl.internal;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The calls that make communicators from a communicator, and that concern its members. */
public interface Members {
  /**
   * Returns null for a negative colour.
   *
   * @param method what the user called, such as {@code duplicate}, for errors and traces
   */
  @Nullable Engine split(int color, int key, String method);

  /** Makes a communicator of these ranks, which are distinct and include this one. */
  Engine subgroup(List<Integer> ranks);

  Engine shrink();

  Engine reconfigure(int minSize);

  /** Takes this rank's part in the others' {@link #reconfigure}. The caller then closes. */
  void leave();

  /** Returns how many newcomers wait, and how many ranks wish to leave. It is a collective. */
  int[] pendingChanges();

  void requestLeave();

  boolean isLeaveRequested();

  /** Returns null unless a shrink or a reconfiguration made this communicator. */
  @Nullable Succeeded succeeded();
}
