package io.ccl.runtime.membership;

import io.ccl.runtime.net.ControlMessage.Signal;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * Carries transports' signals between members. They go through the coordinator, the only member
 * that all others are known to reach.
 */
final class Signals {
  private final MembershipView view;
  private final Map<String, BiConsumer<Integer, byte[]>> listeners = new HashMap<>();

  Signals(MembershipView view) {
    this.view = view;
  }

  void listen(String label, BiConsumer<Integer, byte[]> listener) {
    listeners.put(label, listener);
  }

  void send(int to, String label, byte[] bytes) {
    if (!view.isLeaving()) {
      view.send(view.coordinator(), new Signal(view.rank, to, label, bytes));
    }
  }

  void received(Signal signal) {
    if (signal.from() >= view.size || signal.to() >= view.size) {
      return;
    }
    BiConsumer<Integer, byte[]> listener = listeners.get(signal.label());
    if (signal.to() != view.rank && !view.isGone(signal.to())) {
      view.send(signal.to(), signal);
    } else if (signal.to() == view.rank && listener != null) {
      listener.accept(signal.from(), signal.bytes());
    }
  }

  /** Lets go of the transports, which are about to close. */
  void close() {
    listeners.clear();
  }
}
