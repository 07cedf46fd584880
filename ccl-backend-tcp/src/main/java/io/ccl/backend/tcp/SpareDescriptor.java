package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * A file descriptor held in reserve, so that a short connection is possible when the process has no
 * other.
 */
final class SpareDescriptor {
  private @Nullable SocketChannel held;

  boolean isHeld() {
    return held != null;
  }

  /** Takes a descriptor, if it has none and one is free. */
  void refill() {
    try {
      held = held == null ? SocketChannel.open() : held;
    } catch (IOException stillShort) {
      // The ConnectionManager tries again later.
    }
  }

  /** Frees the descriptor, and returns whether it had one. */
  boolean release() {
    SocketChannel channel = held;
    if (channel != null) {
      held = null;
      Sockets.close(channel);
    }
    return channel != null;
  }
}
