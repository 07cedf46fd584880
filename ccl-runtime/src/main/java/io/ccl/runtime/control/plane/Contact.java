package io.ccl.runtime.control.plane;

import io.ccl.runtime.control.wire.Link;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a {@link SocketPlane} has and knows of another rank. Times are by {@code nanoTime}. */
final class Contact {
  final int rank;

  /** The open links: two if both ranks called at once. Notes go out on the first. */
  final List<Link> links = new ArrayList<>(1);

  /** Frames that wait for a link. */
  final List<byte[]> held = new ArrayList<>();

  @Nullable Link call;
  long callAt;
  long heardAt;

  /** What the end of a link showed. It is reported once the other links have been read out. */
  @Nullable Loss evidence;

  /** Why a link broke, while a new call is finding out whether the process is still there. */
  @Nullable String breakage;

  long brokeAt;
  boolean lost;
  boolean expelled;

  /** Whether it may have gone on without this rank, so that its end would prove no death. */
  boolean doubted;

  Contact(int rank, long now, long callAt) {
    this.rank = rank;
    this.heardAt = now;
    this.callAt = callAt;
  }

  void send(byte[] frame) {
    if (lost || evidence != null || breakage != null) {
      return;
    }
    if (links.isEmpty()) {
      held.add(frame);
    } else {
      links.getFirst().send(frame);
    }
  }

  boolean needsCall() {
    return !lost && evidence == null && call == null && links.isEmpty();
  }

  /** Returns whether its host has taken a call that its process has yet to answer. */
  boolean isRinging() {
    return call != null && call.isConnected();
  }

  /** Returns whether something is yet to be handed to the operating system. */
  boolean hasUnsent() {
    return !lost && (!held.isEmpty() || (!links.isEmpty() && links.getFirst().hasUnsent()));
  }
}
